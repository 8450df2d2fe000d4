// Paper 1, Figure 2: the baseline on one eighth of the training data.
local dmn = import '../../lib/dmn.libsonnet';
dmn.baseline { training_filter+: { fraction: 0.125 } }
