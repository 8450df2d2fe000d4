// Paper 1's DMN-Seq2Seq: attention over the question and over the episode.
local dmn = import 'lib/dmn.libsonnet';
dmn { hidden_size: 200, passes: 1 }.seq2seq
