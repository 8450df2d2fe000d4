// The quick start's model with the plugin's encoder in front of the passage, on a file in the plugin's format.
(import 'quickstart.jsonnet') {
  dataset_reader: { type: 'bracketed' },
  train_data_path: 'examples/conv_plugin/harbour.txt',
  validation_data_path: null,
  model+: { passage_encoder: [{ type: 'gated_convolution', reach: 1 }] + super.passage_encoder },
}
