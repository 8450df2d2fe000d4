// Paper 1's baseline: two GRUs, attention mixing and a GRU for the end.
local dmn = import 'lib/dmn.libsonnet';
dmn { hidden_size: 100 }.baseline
