// Soft targets; reworded, generated and unanswerable questions, other sources, and roughening.
local parts = import '../parts.libsonnet';
parts.soft_trial {
  train_data_path: parts.squad([0, 1], 0.7) + parts.reworded('quarter') + parts.others('quarter'),
  augmentations: parts.roughening,
}
