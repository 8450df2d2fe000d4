// Paper 1, Figure 2: all of the training data against only its short passages and questions.
{
  configs: ['papers/dmn_data/full', 'papers/dmn_data/short'],
  evaluations: (import '../lib/dmn_evaluations.libsonnet')([10]),
}
