// Soft targets; reworded, generated and unanswerable questions, other sources, and roughening.
local parts = import '../parts.libsonnet';
parts.soft_trial {
  train_data_path: parts.squad([0, 1], 0.7) + parts.reworded('quarter') + [
    parts.file('quarter/reworded_passages', 0.2),
    parts.file('quarter/unanswerable', 0.2),
    parts.file('quarter/answer_removed', 0.2),
    parts.file('quarter/generated', 0.2),
    parts.file('quarter/nq_train_qed', 0.8),
    parts.file('quarter/qamr_devtest', 0.15),
    parts.file('quarter/qasrl_gs', 0.15),
    parts.file('quarter/ropes', 0.1),
    parts.file('quarter/cuad_windows', 0.4),
  ],
  augmentations: parts.roughening,
}
