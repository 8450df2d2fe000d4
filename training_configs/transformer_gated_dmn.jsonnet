// A frozen transformer as the embedder, under paper 2's gated encoder and paper 1's memory.
local lstm = { type: 'lstm', hidden_size: 100 };
local mix = { type: 'summary_mix' };
(import 'transformer.jsonnet') {
  model: {
    embedder: { type: 'transformer', trainable: false },
    question_encoder: lstm,
    passage_encoder: { type: 'gated_document', plain: lstm, gated: lstm },
    interaction: [{ type: 'concat', branches: [mix, { type: 'episodic_memory', readout: mix }] }, lstm],
    head: { type: 'pointer' },
  },
  trainer+: { num_epochs: 4, optimizer: { type: 'adam', lr: 0.001 } },
}
