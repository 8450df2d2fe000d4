// Soft targets; self-attention in place of the mix with the question's summary.
local parts = import '../parts.libsonnet';
parts.soft_trial {
  model+: { interaction: [parts.attention('question'), parts.lstm, parts.attention('self'), parts.lstm, { type: 'layer_norm' }] },
}
