// A small gated BiDAF on bundled text. It needs no download and trains in seconds.
local bidaf = (import 'lib/bidaf.libsonnet') { hidden_size: 24, dropout_rate: 0.1 };
bidaf.experiment {
  train_data_path: 'bundled://quickstart_train.json',
  validation_data_path: 'bundled://quickstart_dev.json',
  featurizer: { type: 'words', min_word_count: 11, min_character_count: 1 },
  model+: {
    embedder: [super.embedder[0], { type: 'words', dim: 24 }],
    passage_encoder: [bidaf.highway, bidaf.gated_document('product')],
  },
  decoding: { max_span_tokens: 8 },
  data_loader: { batch_size: 16 },
  trainer: { num_epochs: 7, optimizer: { type: 'adam', lr: 0.005 }, grad_norm: 5, train_sample: 100 },
}
