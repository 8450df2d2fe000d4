// Paper 1's four models with its settings. `(import 'lib/dmn.libsonnet') { hidden_size: 200 }` changes a size.
local squad = import 'squad.libsonnet';
{
  hidden_size: 100,
  keep: 0.8,
  passes: 1,

  dropout: { type: 'dropout', rate: std.round((1 - $.keep) * 1e6) / 1e6 },
  gru: { type: 'gru', hidden_size: $.hidden_size },

  // The question mixed into the passage, beside the same mixing with the memory in the question's place.
  with_memory(mix):: {
    type: 'concat',
    branches: [mix, { type: 'episodic_memory', passes: $.passes, readout: mix }],
  },

  baseline: {
    dataset_reader: { type: 'auto' },
    train_data_path: squad.train,
    holdout: { fraction: 0.05, by: 'tail' },
    training_filter: { max_passage_tokens: 400, max_question_tokens: 30 },
    featurizer: {
      type: 'words',
      tokenizer: { type: 'spacy', language: 'en' },
      vectors: squad.glove,
      min_word_count: null,
      min_word_passages: 1,  // As in the paper, whose data is public.
      window_tokens: 400,
      max_question_tokens: 30,
    },
    model: {
      type: 'staged',
      embedder: { type: 'words', unknown: 'zero' },
      question_encoder: [$.gru, $.dropout],
      passage_encoder: [$.gru, $.dropout],
      interaction: [{ type: 'attention_mix', similarity: 'dot' }, $.dropout],
      head: { type: 'pointer', end_encoder: [$.gru { bidirectional: false }, $.dropout] },
    },
    decoding: { max_span_tokens: 11 },  // The paper's M = 10.
    scoring: { cut_passages: true },
    data_loader: { batch_size: 32 },
    trainer: { num_epochs: 20, patience: 3, optimizer: { type: 'adam', lr: 0.001 }, grad_norm: 10 },
    random_seed: 13,
  },
  initial: $.baseline {
    model+: { interaction: [$.with_memory({ type: 'summary_only' }), $.dropout], head: { type: 'positional' } },
  },
  v5: $.baseline { model+: { interaction: [$.with_memory({ type: 'summary_mix' }), $.dropout] } },
  seq2seq: $.baseline { model+: { interaction: [$.with_memory({ type: 'attention_mix' }), $.dropout] } },
}
