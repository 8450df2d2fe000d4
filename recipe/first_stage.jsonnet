// fast.jsonnet on SQuAD alone. The data is public, so its rare words may have vectors.
(import '../training_configs/fast.jsonnet') {
  featurizer+: { min_word_passages: 1 },
  holdout+: { keep_related_together: false },
  data_loader+: { answering_negatives: true },
  frozen_tables: 'fp16',
}
