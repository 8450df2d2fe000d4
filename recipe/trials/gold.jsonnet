// Gold answers alone.
(import '../parts.libsonnet').trial
