# The plain install, from which "make generate" builds dist/install.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: convaudit-system
labels:
- pairs:
    app.kubernetes.io/name: convaudit
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../manager
