// QANet (Yu et al. 2018), without its back-translated data. docs/readers.md lists the departures.
(import 'lib/qanet.libsonnet').experiment
