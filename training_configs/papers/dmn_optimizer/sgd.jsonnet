// Paper 1: the baseline with SGD. The paper gives no rate; this one is our choice.
local dmn = import '../../lib/dmn.libsonnet';
dmn.baseline { trainer+: { optimizer: { type: 'sgd', lr: 0.1 } } }
