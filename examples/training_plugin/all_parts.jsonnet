// The quick start with each of this plugin's parts.
(import 'quickstart.jsonnet') {
  augmentations: ['other_numbers'],
  trainer+: {
    loss: 'confidence_penalty',
    callbacks: [{ type: 'mlflow_sqlite', database: 'mlflow.db' }],
    metrics: ['gold_overlap'],
    validation_metric: '+gold_overlap',
  },
}
