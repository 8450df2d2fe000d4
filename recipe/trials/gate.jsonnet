// Soft targets; paper 2's gate on the passage's tokens, before the first attention.
local parts = import '../parts.libsonnet';
parts.soft_trial {
  model+: { passage_encoder: [parts.shared('project'), { type: 'question_gate' }, parts.attention('question'), parts.shared('lstm')] },
}
