// Paper 1's DMN-GRU v5: the passage mixed with the question's summary and with the memory.
local dmn = import 'lib/dmn.libsonnet';
dmn { hidden_size: 200, passes: 1 }.v5
