// Paper 2, Table 2: the gate instead of the document highway.
local bidaf = import '../../lib/bidaf.libsonnet';
bidaf.experiment { model+: { passage_encoder: [bidaf.gate, bidaf.lstm] } }
