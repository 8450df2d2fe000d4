// Paper 2's BiDAF baseline with its settings, and the parts that its ablations rearrange.
// `(import 'lib/bidaf.libsonnet') { hidden_size: 50 }` changes a size everywhere.
local squad = import 'squad.libsonnet';
{
  hidden_size: 100,
  dropout_rate: 0.2,

  local own_lstm = { type: 'lstm', hidden_size: $.hidden_size },
  dropout: { type: 'dropout', rate: $.dropout_rate },
  highway: { type: 'shared', name: 'highway' },
  lstm: { type: 'shared', name: 'lstm' },
  gate: { type: 'question_gate' },
  gated_document(fusion):: { type: 'gated_document', plain: $.lstm, gated: own_lstm, fusion: fusion },

  experiment: {
    dataset_reader: { type: 'auto' },
    train_data_path: squad.train,
    validation_data_path: squad.dev,
    training_filter: { max_question_tokens: 30, max_answer_end: 400 },
    featurizer: {
      type: 'words',
      tokenizer: { type: 'spacy', language: 'en' },
      vectors: squad.glove,
      min_word_count: 11,
      min_word_passages: 1,  // BiDAF counts words by question alone. On private data, take this line out.
      min_character_count: 51,
      max_word_length: 16,
      // Every SQuAD passage fits one window, as in the paper; longer texts get several.
      window_tokens: 1000,
      overlap_tokens: 200,
    },
    model: {
      type: 'staged',
      embedder: [
        { type: 'character_cnn', character_dim: 8, num_filters: $.hidden_size, width: 5, dropout: $.dropout_rate },
        { type: 'words' },
      ],
      shared: { highway: { type: 'highway', num_layers: 2 }, lstm: own_lstm },
      // As in BiDAF's code, the question's first LSTM has input dropout and the passage's has none.
      question_encoder: [$.highway, $.dropout, $.lstm],
      passage_encoder: [$.highway, $.lstm],
      interaction: { type: 'bidaf_attention' },
      head: {
        type: 'bidaf',
        modelling: [$.dropout, own_lstm, $.dropout, own_lstm],
        end_encoder: [$.dropout, own_lstm],
        dropout: $.dropout_rate,
      },
    },
    decoding: { max_span_tokens: null },
    data_loader: { batch_size: 60 },
    trainer: { num_epochs: 12, optimizer: { type: 'adam', lr: 0.001 }, moving_average: 0.999 },
    random_seed: 13,
  },
}
