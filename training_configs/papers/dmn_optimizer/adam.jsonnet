// Paper 1: the baseline with Adam.
local dmn = import '../../lib/dmn.libsonnet';
dmn.baseline
