// Paper 1's v5 with three passes of the memory, scored as the rows of its Table 3 are.
(import 'dmn_table3.jsonnet') { configs: ['dmn_gru_three_passes'] }
