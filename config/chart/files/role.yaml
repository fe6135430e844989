---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convaudit
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  - services
  verbs:
  - get
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingadmissionpolicies
  - mutatingwebhookconfigurations
  verbs:
  - list
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - convaudit.io
  resources:
  - conversionaudits
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - convaudit.io
  resources:
  - conversionaudits/status
  verbs:
  - update
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
