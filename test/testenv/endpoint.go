package testenv

import (
	"context"
	"fmt"
)

const endpointManifest = `
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, namespace: default}
spec: {containers: [{name: converter, image: converter}]}
---
apiVersion: v1
kind: Endpoints
metadata: {name: %[1]s, namespace: default}
subsets:
- addresses: [{ip: %[2]s, targetRef: {kind: Pod, namespace: default, name: %[1]s}}]
  ports: [{name: https, port: %[3]d}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]s, namespace: default, labels: {kubernetes.io/service-name: %[1]s}}
addressType: IPv4
endpoints: [{addresses: [%[2]s], targetRef: {kind: Pod, namespace: default, name: %[1]s}}]
ports: [{name: https, port: %[3]d}]
`

// AddEndpoint puts a pod behind the port "https" of a Service in the namespace
// default. The API server will dial its IP, and refuses one of 127.0.0.0/8: the
// caller must have seen to it that the address stays on this machine.
func (e *Env) AddEndpoint(ctx context.Context, service, podIP string, port int) error {
	if _, err := e.KubectlWithInput(ctx, fmt.Sprintf(endpointManifest, service, podIP, port), "apply", "--filename=-"); err != nil {
		return err
	}
	_, err := e.Kubectl(ctx, "patch", "pod", service, "--subresource=status", "--type=merge",
		fmt.Sprintf(`--patch={"status": {"podIP": %[1]q, "podIPs": [{"ip": %[1]q}]}}`, podIP))
	return err
}
