// Paper 1, Table 2: the baseline.
local dmn = import '../../lib/dmn.libsonnet';
dmn { hidden_size: 300, keep: 0.8 }.baseline
