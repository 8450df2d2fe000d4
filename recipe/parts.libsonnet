// What the second stage and the trials are made of. `python -m recipe.build` writes the files that they read.
local fast = import '../training_configs/lib/fast.libsonnet';
fast {
  file(name, weight=1):: { path: 'runs/builtin/data/%s.jsonl' % name, weight: weight },
  taught(part):: $.file('squad_%d' % part) { teacher_answers: 'runs/builtin/data/squad_%d.teacher.jsonl' % part },

  experiment+: {
    holdout: null,
    validation_data_path: $.file('held_out').path,
    // The data is public, so its rare words may have vectors.
    featurizer+: { layout: true, mend_typos: true, min_word_passages: 1 },
    model+: { embedder+: [{ type: 'layout', scale: 3 }] },
    // Given unanswerable questions, a run would otherwise learn to abstain.
    decoding+: { threshold: -1000, respect_layout: true, relevance_weight: 1.5 },
    frozen_tables: 'int8',
  },

  squad(parts, weight):: [$.taught(part) { weight: weight } for part in parts],
  reworded(folder):: [
    $.file(folder + '/reworded_questions', 0.3) {
      teacher_answers: 'runs/builtin/data/%s/reworded_questions.teacher.jsonl' % folder,
    },
  ],
  soft_targets: { type: 'soft_targets', temperature: 2 },
  roughening: [
    { type: 'keyword_question', probability: 0.06 },
    { type: 'lower_case_question', probability: 0.25 },
    { type: 'question_typo', probability: 0.08 },
    { type: 'add_layout', probability: 0.2 },
  ],

  // Three epochs on a quarter of SQuAD's training articles.
  trial: $.experiment {
    train_data_path: [$.taught(0), $.taught(1)],
    featurizer+: { min_word_count: 25 },
    trainer+: { num_epochs: 3, train_sample: 0 },
  },
  soft_trial: $.trial { trainer+: { loss: $.soft_targets } },
}
