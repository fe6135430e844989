# The least that an audit needs: the right to read a kind, and a ConversionAudit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: convaudit-audit-control-planes
  labels:
    convaudit.io/aggregate-to-auditor: "true"
rules:
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [kubeadmcontrolplanes]
  verbs: [get, list]
---
apiVersion: convaudit.io/v1alpha1
kind: ConversionAudit
metadata:
  name: control-planes
spec:
  targets:
  - group: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
