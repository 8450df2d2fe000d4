// Rescores a model of paper 1 under span limits, on its own 5% split and on official dev. M allows M + 1 tokens.
local squad = import 'squad.libsonnet';
function(limits) {
  [split + '_M' + (if m == null then 'none' else std.toString(m))]: {
    data: if split == 'dev' then squad.dev else null,
    overrides: { 'decoding.max_span_tokens': if m == null then null else m + 1 },
  }
  for split in ['holdout', 'dev']
  for m in limits
}
