// BiDAF with the settings of AllenNLP's own config. docs/readers.md lists the departures.
local squad = import 'lib/squad.libsonnet';
local dropout = { type: 'dropout', rate: 0.2 };
local lstm = { type: 'lstm', hidden_size: 100, forget_bias: 0 };
local phrase_layer = [{ type: 'shared', name: 'phrase_layer' }, dropout];
{
  train_data_path: squad.train,
  validation_data_path: squad.dev,
  featurizer: {
    tokenizer: { type: 'spacy', language: 'en' },
    vectors: squad.glove,
    min_word_count: null,
    window_tokens: 1000,
    overlap_tokens: 200,
  },
  model: {
    // text_field_embedder
    embedder: ['words', { type: 'character_cnn', character_dim: 16, num_filters: 100, width: 5, dropout: 0.2 }],
    // num_highway_layers and phrase_layer
    shared: { phrase_layer: [{ type: 'highway', num_layers: 2 }, lstm] },
    question_encoder: phrase_layer,
    passage_encoder: phrase_layer,
    // matrix_attention
    interaction: 'bidaf_attention',
    // modeling_layer and span_end_encoder
    head: { type: 'bidaf', modelling: [lstm, dropout, lstm, dropout], end_encoder: [lstm, dropout], dropout: 0.2 },
  },
  decoding: { max_span_tokens: null },
  data_loader: { batch_size: 40 },
  trainer: {
    num_epochs: 20,
    patience: 10,
    grad_norm: 5,
    validation_metric: '+em',
    learning_rate_scheduler: { type: 'reduce_on_plateau', factor: 0.5, patience: 2 },
    optimizer: { type: 'adam', lr: 0.001, betas: [0.9, 0.9] },
  },
}
