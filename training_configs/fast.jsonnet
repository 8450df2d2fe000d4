// Our own recipe, for the most F1 for an hour of CPU. It validates on held-out training articles, never on dev.
(import 'lib/fast.libsonnet').experiment
