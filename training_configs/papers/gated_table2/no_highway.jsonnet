// Paper 2, Table 2: no highway on either side.
local bidaf = import '../../lib/bidaf.libsonnet';
bidaf.experiment { model+: { question_encoder: [bidaf.dropout, bidaf.lstm], passage_encoder: [bidaf.lstm] } }
