// The first stage's model learns layout, a teacher's probabilities, and all the other data.
local parts = import 'parts.libsonnet';
parts.experiment {
  initial_model: { path: 'runs/builtin/first_stage/model.tar.gz', widen: [@'^question_encoder\.parts\.0\..*weight$'] },
  train_data_path: parts.squad(std.range(0, 7), 0.7) + parts.reworded('all') + [
    parts.file('all/reworded_passages', 0.2),
    parts.file('all/unanswerable', 0.1),
    parts.file('all/answer_removed', 0.15),
    parts.file('all/generated', 0.12),
    parts.file('all/written', 1),
    parts.file('all/nq_train_qed', 0.8),
    parts.file('all/qamr_devtest', 0.12),
    parts.file('all/qasrl_gs', 0.1),
    parts.file('all/ropes', 0.05),
    parts.file('all/cuad_windows', 0.3),
  ],
  data_loader+: { negatives: 0.15 },
  augmentations: parts.roughening,
  trainer+: { num_epochs: 4, loss: parts.soft_targets },
}
