// Paper 2, Table 2: no highway on the question.
local bidaf = import '../../lib/bidaf.libsonnet';
bidaf.experiment { model+: { question_encoder: [bidaf.dropout, bidaf.lstm] } }
