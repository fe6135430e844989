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
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      # The certificate is self-signed unless --metrics-cert-dir has one.
      insecureSkipVerify: true
