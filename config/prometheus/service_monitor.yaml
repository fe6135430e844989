apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: convaudit
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: convaudit
  endpoints:
  - port: metrics
    scheme: https
    authorization:
      credentials:
        name: convaudit-scraper-token
        key: token
    tlsConfig:
      # The certificate is self-signed unless --metrics-cert-dir has one.
      insecureSkipVerify: true
