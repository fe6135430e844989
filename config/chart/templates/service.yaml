apiVersion: v1
kind: Service
metadata:
  name: convaudit-metrics
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
spec:
  selector:
    {{- include "convaudit.labels" . | nindent 4 }}
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
