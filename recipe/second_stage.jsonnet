// The first stage's model learns layout, a teacher's probabilities, and all the other data.
local parts = import 'parts.libsonnet';
parts.experiment {
  initial_model: { path: 'runs/builtin/first_stage/model.tar.gz', widen: [@'^question_encoder\.parts\.0\..*weight$'] },
  train_data_path: parts.squad(std.range(0, 7), 0.7) + parts.reworded('all') + parts.others('all'),
  augmentations: parts.roughening,
  trainer+: { num_epochs: 8, loss: parts.soft_targets },
}
