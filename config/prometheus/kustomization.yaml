# Optional: needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: convaudit-system
labels:
- pairs:
    app.kubernetes.io/name: convaudit
resources:
- scraper.yaml
- service_monitor.yaml
- rules.yaml
