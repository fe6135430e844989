{{- if and .Values.serviceMonitor.enabled .Values.metrics.secure }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: convaudit-scraper
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: convaudit-scraper-token
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: convaudit-scraper
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: convaudit-scraper
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: convaudit-metrics-reader
subjects:
- kind: ServiceAccount
  name: convaudit-scraper
  namespace: {{ $.Release.Namespace }}
{{- end }}
