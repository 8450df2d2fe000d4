// Paper 2, Table 2: the BiDAF baseline.
local bidaf = import '../../lib/bidaf.libsonnet';
bidaf.experiment
