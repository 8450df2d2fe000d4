// Soft targets; paper 1's memory, with one pass, in place of the mix with the question's summary.
local parts = import '../parts.libsonnet';
parts.soft_trial {
  local memory = { type: 'episodic_memory', readout: { type: 'summary_mix' } },
  model+: { interaction: [parts.attention('question'), parts.block(memory), parts.lstm, parts.lstm, { type: 'layer_norm' }] },
}
