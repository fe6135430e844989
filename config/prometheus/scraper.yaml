# The identity with which Prometheus scrapes. It may get /metrics and nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: convaudit-scraper
automountServiceAccountToken: false
---
# Kubernetes fills in the token.
apiVersion: v1
kind: Secret
metadata:
  name: convaudit-scraper-token
  annotations:
    kubernetes.io/service-account.name: convaudit-scraper
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: convaudit-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: convaudit-metrics-reader
subjects:
- kind: ServiceAccount
  name: convaudit-scraper
