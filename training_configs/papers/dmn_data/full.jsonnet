// Paper 1, Figure 2: the baseline on all of the training data.
local dmn = import '../../lib/dmn.libsonnet';
dmn.baseline
