apiVersion: v1
kind: ServiceAccount
metadata:
  name: convaudit
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convaudit
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
rules:
{{ (.Files.Get "files/role.yaml" | fromYaml).rules | toYaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: convaudit
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: convaudit
subjects:
{{ include "convaudit.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convaudit-auditor
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      convaudit.io/aggregate-to-auditor: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: convaudit-auditor
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: convaudit-auditor
subjects:
{{ include "convaudit.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: convaudit-leader-election
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: convaudit-leader-election
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: convaudit-leader-election
subjects:
{{ include "convaudit.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convaudit-metrics-reader
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
{{- with .Values.metrics.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: convaudit-metrics-reader
  labels:
    {{- include "convaudit.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: convaudit-metrics-reader
subjects:
{{ toYaml . }}
{{- end }}
