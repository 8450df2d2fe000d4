// Paper 2, Table 2 at a reduced budget of two epochs. Its scores do not compare with the paper's.
(import 'gated_table2.jsonnet') { overrides: { 'trainer.num_epochs': 2 } }
