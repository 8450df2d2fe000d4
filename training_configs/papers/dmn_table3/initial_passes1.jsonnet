// Paper 1, Table 3: the initial model. It is a negative control: its decoder sees no token.
local dmn = import '../../lib/dmn.libsonnet';
dmn { hidden_size: 100, keep: 1.0, passes: 1 }.initial
