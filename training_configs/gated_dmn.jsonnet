// In neither paper: paper 2's gated encoder, with paper 1's memory beside BiDAF's attention.
local bidaf = import 'lib/bidaf.libsonnet';
local memory = { type: 'episodic_memory', passes: 2, readout: { type: 'summary_mix' } };
bidaf.experiment {
  model+: {
    passage_encoder: [bidaf.highway, bidaf.gated_document('product')],
    interaction: { type: 'concat', branches: [{ type: 'bidaf_attention' }, memory] },
  },
}
