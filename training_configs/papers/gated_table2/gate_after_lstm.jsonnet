// Paper 2, Table 2: the gate after the document LSTM.
local bidaf = import '../../lib/bidaf.libsonnet';
bidaf.experiment { model+: { passage_encoder: [bidaf.highway, bidaf.lstm, bidaf.gate] } }
