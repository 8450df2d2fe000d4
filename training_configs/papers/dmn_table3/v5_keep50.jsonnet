// Paper 1, Table 3: DMN-GRU v5.
local dmn = import '../../lib/dmn.libsonnet';
dmn { hidden_size: 200, keep: 0.5 }.v5
