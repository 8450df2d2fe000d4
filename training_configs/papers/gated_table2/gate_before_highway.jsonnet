// Paper 2, Table 2: the gate before the document highway.
local bidaf = import '../../lib/bidaf.libsonnet';
bidaf.experiment { model+: { passage_encoder: [bidaf.gate, bidaf.highway, bidaf.lstm] } }
