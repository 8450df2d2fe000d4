// Soft targets from `careful`, at a temperature of 2.
(import '../parts.libsonnet').soft_trial
