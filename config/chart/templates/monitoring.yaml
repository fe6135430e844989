{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: convaudit
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "convaudit.labels" . | nindent 6 }}
  endpoints:
  - port: metrics
    {{- if .Values.metrics.secure }}
    scheme: https
    authorization:
      credentials:
        name: convaudit-scraper-token
        key: token
    tlsConfig:
      {{- .Values.serviceMonitor.tlsConfig | default (dict "insecureSkipVerify" true) | toYaml | nindent 6 }}
    {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: convaudit
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- (.Files.Get "files/rules.yaml" | fromYaml).spec | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: convaudit-dashboard
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
    grafana_dashboard: "1"
data:
  convaudit.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
