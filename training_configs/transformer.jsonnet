// Fine-tunes a hub model on SQuAD. Another model is -o "{'featurizer.model_name': 'NAME'}". Needs a GPU in practice.
local squad = import 'lib/squad.libsonnet';
{
  train_data_path: squad.train,
  holdout: { fraction: 0.04, by: 'article' },
  featurizer: { type: 'transformer', model_name: 'distilbert/distilbert-base-uncased' },
  model: { type: 'transformer' },
  data_loader: { batch_size: 16 },
  trainer: {
    num_epochs: 2,
    optimizer: { type: 'adam', lr: 3e-5, weight_decay: 0.01 },
    learning_rate_scheduler: { type: 'linear', warmup: 0.1 },
    grad_norm: 1,
  },
}
