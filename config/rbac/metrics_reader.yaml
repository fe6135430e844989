# Bind this to whoever scrapes the operator.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convaudit-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
