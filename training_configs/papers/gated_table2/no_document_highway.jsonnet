// Paper 2, Table 2: no highway on the document.
local bidaf = import '../../lib/bidaf.libsonnet';
bidaf.experiment { model+: { passage_encoder: [bidaf.lstm] } }
