#!/usr/bin/env bash
# Fails if generating changes a file, and leaves the file regenerated. It
# compares with the working tree, so uncommitted work does not disturb it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

generated=(api config docs dist/install.yaml)

before=$(mktemp -d)
trap 'rm -rf "$before"' EXIT
tar -cf - "${generated[@]}" | tar -xf - -C "$before"

hack/generate.sh

stale=0
for path in "${generated[@]}"; do
  diff -ruN "$before/$path" "$path" || stale=1
done
if ((stale)); then
  echo "Generated files were stale. They are regenerated now: commit them." >&2
  exit 1
fi
