image:
  # No image is published: build one from the Dockerfile and name it here.
  repository: convaudit
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Replicas of each Deployment. One audits; the others stand by and serve metrics.
replicas: 1

# One Deployment for each entry, in place of the single one. The selectors must
# cover every ConversionAudit exactly once, for example:
#   - {name: large, selector: size=large}
#   - {name: rest, selector: size!=large}
shards: []

# More flags for "convaudit operator".
extraArgs: []

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    cpu: "2"
    memory: 512Mi
# Keep this at about 80% of the memory limit.
goMemLimit: 400MiB

podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""

metrics:
  # HTTPS, for callers that have the role convaudit-metrics-reader.
  secure: true
  # A kubernetes.io/tls Secret to serve with, in place of a self-signed certificate.
  certSecret: ""
  # Subjects to bind convaudit-metrics-reader to, for a scraper that does not use
  # the ServiceMonitor. For example:
  #   - {kind: ServiceAccount, name: prometheus, namespace: monitoring}
  readers: []

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  labels: {}
  # Replaces the default, which does not verify the certificate.
  tlsConfig: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
