// Paper 1, Figure 2: the baseline with nothing dropped or cut. All of SQuAD fits within these limits.
local dmn = import '../../lib/dmn.libsonnet';
dmn.baseline { training_filter: {}, featurizer+: { window_tokens: 1000, max_question_tokens: 100 } }
