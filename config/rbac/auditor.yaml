# What the operator may audit: nothing, until a ClusterRole with this label
# grants it. "convaudit init" prints such a role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convaudit-auditor
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      convaudit.io/aggregate-to-auditor: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: convaudit-auditor
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: convaudit-auditor
subjects:
- kind: ServiceAccount
  name: convaudit
