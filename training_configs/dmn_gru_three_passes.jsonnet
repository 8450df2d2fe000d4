// DMN-GRU v5 with three passes of the memory, which paper 1 never tried.
local dmn = import 'lib/dmn.libsonnet';
dmn { hidden_size: 200, passes: 3 }.v5
