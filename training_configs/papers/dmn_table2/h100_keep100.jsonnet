// Paper 1, Table 2: the baseline.
local dmn = import '../../lib/dmn.libsonnet';
dmn { hidden_size: 100, keep: 1.0 }.baseline
