// Paper 1, Table 3: the memory models. The paper gives no span limit, so both 10 and none are scored.
{
  configs: [
    'papers/dmn_table3/' + row
    for row in ['v5_keep80', 'v5_keep50', 'seq2seq_h200', 'seq2seq_h100', 'initial_passes1', 'initial_passes3']
  ],
  evaluations: (import '../lib/dmn_evaluations.libsonnet')([10, null]),
}
