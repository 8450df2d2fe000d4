// Paper 2's models. bidaf.jsonnet and gated_bidaf.jsonnet differ in the passage's encoder alone.
local bidaf = import 'lib/bidaf.libsonnet';
bidaf.experiment { model+: { passage_encoder: [bidaf.highway, bidaf.gated_document('product')] } }
