# Optional: a ConfigMap with the label that Grafana's dashboard sidecar looks for.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: convaudit-system
configMapGenerator:
- name: convaudit-dashboard
  files:
  - convaudit.json=dashboard.json
  options:
    disableNameSuffixHash: true
    labels:
      app.kubernetes.io/name: convaudit
      grafana_dashboard: "1"
