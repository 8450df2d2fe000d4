// Paper 1, Table 2: five trainings of the baseline. The span limits only rescore them.
{
  configs: ['papers/dmn_table2/' + row for row in ['h100_keep80', 'h100_keep100', 'h100_keep50', 'h200_keep80', 'h300_keep80']],
  evaluations: (import '../lib/dmn_evaluations.libsonnet')([5, 10, 20, 30, 40, null]),
}
