// fast.jsonnet on a budget of a few minutes, for comparing choices on its held-out articles.
(import 'fast.libsonnet') {
  experiment+: {
    training_filter: { fraction: 0.3 },
    data_loader+: { negatives: 0 },
    trainer+: { num_epochs: 1, train_sample: 0 },
  },
}
