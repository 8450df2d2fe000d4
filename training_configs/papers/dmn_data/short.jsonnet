// Paper 1, Figure 2: the baseline as it is everywhere else, without passages of over 400 tokens or questions of over 30.
local dmn = import '../../lib/dmn.libsonnet';
dmn.baseline
