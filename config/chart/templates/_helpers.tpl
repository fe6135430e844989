{{- define "convaudit.labels" -}}
app.kubernetes.io/name: convaudit
{{- end -}}

{{- define "convaudit.subjects" -}}
- kind: ServiceAccount
  name: convaudit
  namespace: {{ .Release.Namespace }}
{{- end -}}
