#!/usr/bin/env bash
# Builds $IMAGE, pushes it, and installs the operator with it in kubectl's
# current cluster. Nothing is applied unless the push has succeeded.
#
#   CONTAINER_TOOL  docker, podman or buildah (default: the first on the PATH)
#   BUILD_FLAGS     more flags for its build, such as --platform=linux/amd64
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

namespace=convaudit-system

fail() {
  echo "make deploy: $1" >&2
  exit 1
}

[[ -n ${IMAGE:-} ]] ||
  fail "set IMAGE to a name that you can push and your cluster can pull: make deploy IMAGE=REGISTRY/convaudit:TAG"
[[ $IMAGE =~ ^[A-Za-z0-9][A-Za-z0-9_./:-]*$ ]] ||
  fail "IMAGE must be a name with an optional tag, and no digest: $IMAGE"
tool=${CONTAINER_TOOL:-$(command -v docker || command -v podman || command -v buildah)} ||
  fail "building the image takes docker, podman or buildah, and none is on the PATH"

# These two also find out, before the long build, that there is no cluster.
phase=$(kubectl get namespace "$namespace" --ignore-not-found --output 'jsonpath={.status.phase}')
running=$(kubectl get deployment convaudit --namespace "$namespace" --ignore-not-found \
  --output 'jsonpath={.spec.template.spec.containers[?(@.name=="operator")].image}')

read -ra build_flags <<<"${BUILD_FLAGS:-}"
"$tool" build ${build_flags[@]+"${build_flags[@]}"} -t "$IMAGE" .
"$tool" push "$IMAGE"

if [[ $phase == Terminating ]]; then
  echo "Waiting for the removal of $namespace"
  kubectl wait --for=delete --timeout=5m "namespace/$namespace"
  running=
fi

# A tag can be pushed again. Nodes must then pull it again, and the pod must restart.
sed -e "s|^\( *\)image: convaudit:dev$|\1image: \"$IMAGE\"|" \
  -e 's|^\( *\)imagePullPolicy: IfNotPresent$|\1imagePullPolicy: Always|' dist/install.yaml |
  kubectl apply --filename -
if [[ $running == "$IMAGE" ]]; then
  kubectl rollout restart deployment/convaudit --namespace "$namespace"
fi
kubectl wait --for=condition=Established crd/conversionaudits.convaudit.io

cat <<NEXT

See the operator start:  kubectl rollout status deployment/convaudit -n $namespace
Audit every CRD:         kubectl convaudit init | kubectl apply -f -
NEXT
