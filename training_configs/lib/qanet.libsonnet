// The parts of qanet.jsonnet. `(import 'lib/qanet.libsonnet') { model_blocks: 3 }.experiment` is a smaller model.
local squad = import 'squad.libsonnet';
{
  width: 128,
  model_blocks: 7,
  dropout: { type: 'dropout', rate: 0.1 },
  projection: { type: 'linear', output_dim: $.width },

  residual(layer):: { type: 'residual', encoder: [layer, $.dropout] },
  block(convolutions, kernel)::
    ['sinusoidal_positions']
    + std.repeat([$.residual({ type: 'token_convolution', width: kernel, separable: true })], convolutions)
    + [
      $.residual({ type: 'multi_head_attention', num_heads: 8 }),
      $.residual({ type: 'feed_forward', hidden_size: $.width }),
    ],

  experiment: {
    train_data_path: squad.train,
    validation_data_path: squad.dev,
    training_filter: { max_passage_tokens: 400, max_question_tokens: 50 },
    featurizer: {
      tokenizer: { type: 'spacy', language: 'en' },
      vectors: squad.glove,
      min_word_count: null,
      window_tokens: 1000,
      overlap_tokens: 200,
    },
    model: {
      embedder: ['words', { type: 'character_cnn', character_dim: 64, num_filters: 200, width: 5, dropout: 0.05 }],
      shared: { encoder: [$.dropout, { type: 'highway', num_layers: 2 }, $.projection] + $.block(4, 7) + ['layer_norm'] },
      question_encoder: { type: 'shared', name: 'encoder' },
      passage_encoder: { type: 'shared', name: 'encoder' },
      interaction: ['coattention', $.dropout, $.projection],
      head: { type: 'qanet', modelling: std.repeat([$.block(2, 5)], $.model_blocks) + ['layer_norm'] },
    },
    decoding: { max_span_tokens: 30 },
    data_loader: { batch_size: 32 },
    trainer: {
      num_epochs: 55,
      optimizer: { type: 'adam', lr: 0.001, betas: [0.8, 0.999], eps: 1e-7 },
      learning_rate_scheduler: { type: 'warmup_then_constant', steps: 1000 },
      moving_average: 0.9999,
      grad_norm: 5,
    },
  },
}
