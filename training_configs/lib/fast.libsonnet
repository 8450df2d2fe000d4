// The parts of fast.jsonnet. `(import 'lib/fast.libsonnet') { width: 192 }.experiment` is a wider model.
local squad = import 'squad.libsonnet';
{
  width: 128,
  dropout_rate: 0.1,

  dropout: { type: 'dropout', rate: $.dropout_rate, shared_over_time: true },
  shared(name):: { type: 'shared', name: name },
  block(encoder):: { type: 'residual', encoder: [$.dropout, encoder] },
  lstm: $.block({ type: 'lstm', hidden_size: $.width / 2, forget_bias: 0 }),
  attention(over):: $.block({ type: 'fused_attention', over: over }),

  experiment: {
    dataset_reader: { type: 'auto' },
    train_data_path: squad.train,
    holdout: { fraction: 0.04, by: 'article' },
    featurizer: {
      type: 'words',
      tokenizer: { type: 'regex' },
      vectors: squad.glove { max_words: 100000 },
      min_word_count: 100,
      tuned_words: 1000,
      max_word_length: 12,
      match_features: true,
      window_tokens: 320,
      overlap_tokens: 64,
    },
    model: {
      type: 'staged',
      embedder: [
        { type: 'words' },
        { type: 'character_cnn', character_dim: 8, num_filters: 32, width: 4 },
        { type: 'word_shapes', dim: 16 },
        { type: 'match_features', scale: 3 },
      ],
      shared: { project: [$.dropout, { type: 'linear', output_dim: $.width }], lstm: $.lstm },
      question_encoder: [$.shared('project'), $.shared('lstm'), $.lstm, { type: 'layer_norm' }],
      summary: { type: 'weighted_mean' },
      passage_encoder: [$.shared('project'), $.attention('question'), $.shared('lstm')],
      interaction: [
        $.attention('question'),
        $.block({ type: 'summary_mix' }),
        $.lstm,
        $.lstm,
        { type: 'layer_norm' },
      ],
      head: { type: 'pointer' },
    },
    decoding: { max_span_tokens: 20, no_answer: true },
    data_loader: { batch_size: 64, negatives: 0.2 },
    trainer: {
      num_epochs: 9,
      optimizer: { type: 'muon', lr: 0.0025, weight_decay: 0.06 },
      learning_rate_scheduler: { type: 'linear', warmup: 0.01 },
      grad_norm: 5,
    },
    random_seed: 13,
  },
}
