apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: convaudit-leader-election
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
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: convaudit-leader-election
subjects:
- kind: ServiceAccount
  name: convaudit
