// Paper 1, Table 3: DMN-Seq2Seq.
local dmn = import '../../lib/dmn.libsonnet';
dmn { hidden_size: 100, keep: 0.8 }.seq2seq
