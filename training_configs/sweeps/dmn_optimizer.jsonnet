// Paper 1: Adam against SGD.
{
  configs: ['papers/dmn_optimizer/adam', 'papers/dmn_optimizer/sgd'],
  evaluations: (import '../lib/dmn_evaluations.libsonnet')([10]),
}
