// Paper 2, Table 2: the gated branch, fused by product.
local bidaf = import '../../lib/bidaf.libsonnet';
bidaf.experiment { model+: { passage_encoder: [bidaf.highway, bidaf.gated_document('product')] } }
