// The Document Reader of DrQA (Chen et al. 2017). docs/readers.md lists the departures.
local squad = import 'lib/squad.libsonnet';
local dropout = { type: 'dropout', rate: 0.3 };
local layer = [dropout, { type: 'lstm', hidden_size: 128 }];
local lstm = { type: 'lstm', hidden_size: 128 };
// The embedder has dropped the word vectors already.
local encoder = [{ type: 'concat_layers', layers: [lstm, layer, layer] }, dropout];
{
  train_data_path: squad.train,
  validation_data_path: squad.dev,
  featurizer: {
    tokenizer: { type: 'spacy', language: 'en' },
    vectors: squad.glove,
    tuned_words: 1000,
    match_features: true,
    window_tokens: 1000,
    overlap_tokens: 200,
  },
  model: {
    embedder: [{ type: 'aligned_question', embedder: 'words', dropout: 0.3 }, 'match_features', 'word_shapes'],
    question_encoder: encoder,
    summary: 'weighted_mean',
    passage_encoder: encoder,
    interaction: [],
    head: 'bilinear_pointer',
  },
  decoding: { max_span_tokens: 16 },
  data_loader: { batch_size: 32 },
  trainer: { num_epochs: 40, optimizer: { type: 'adamax', lr: 0.002 }, grad_norm: 10 },
}
