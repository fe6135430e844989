package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/utils/ptr"
)

// ServiceAddress returns the host and port at which the API server dials a
// Service's port. Its own resolvers are in a package that would link in
// WebSocket and SPDY.
func (c *Client) ServiceAddress(ctx context.Context, namespace, name string, port int32) (string, error) {
	service, err := c.core.Services(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port })
	switch {
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return hostPort(service.Spec.ExternalName, port), nil
	case at < 0:
		return "", fmt.Errorf("it has no port %d", port)
	case service.Spec.ClusterIP == corev1.ClusterIPNone:
		return c.podAddress(ctx, service, service.Spec.Ports[at].Name)
	}
	return hostPort(service.Spec.ClusterIP, port), nil
}

var errNoEndpoint = errors.New("it has no ready endpoint")

// ServiceFault says what keeps a Service's port from leading anywhere. It returns
// "" if nothing does, or if that cannot be read.
func (c *Client) ServiceFault(ctx context.Context, namespace, name string, port int32) string {
	subject := "its Service " + namespace + "/" + name
	service, err := c.core.Services(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return subject + " does not exist"
	}
	if err != nil || service.Spec.Type == corev1.ServiceTypeExternalName {
		return ""
	}
	at := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port })
	if at < 0 {
		return fmt.Sprintf("%s has no port %d", subject, port)
	}
	if _, err := c.podAddress(ctx, service, service.Spec.Ports[at].Name); errors.Is(err, errNoEndpoint) {
		return subject + " has no ready endpoints"
	}
	return ""
}

// podAddress returns a ready endpoint of a headless Service. Nothing maps such
// a Service's port to the target port, which only the endpoints have as a number.
func (c *Client) podAddress(ctx context.Context, service *corev1.Service, portName string) (string, error) {
	list, err := c.endpoints.EndpointSlices(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name})
	if err != nil {
		return "", err
	}
	var otherFamily string
	for _, slice := range list.Items {
		port := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == portName && p.Port != nil })
		ready := slices.IndexFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
		if port < 0 || ready < 0 {
			continue
		}
		address := hostPort(slice.Endpoints[ready].Addresses[0], *slice.Ports[port].Port)
		if slices.Index(service.Spec.IPFamilies, corev1.IPFamily(slice.AddressType)) == 0 {
			return address, nil
		}
		otherFamily = address
	}
	if otherFamily == "" {
		return "", errNoEndpoint
	}
	return otherFamily, nil
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// ServiceProxy returns the API server's proxy URL for a Service's HTTPS port,
// and the transport that reaches it.
func (c *Client) ServiceProxy(namespace, name string, port int32) (string, http.RoundTripper) {
	return c.server.JoinPath("api/v1/namespaces", namespace, "services", ProxyName(name, port), "proxy").String(), c.transport
}

// ProxyName returns the name by which the service proxy, and so a role for it,
// knows a Service's HTTPS port.
func ProxyName(service string, port int32) string {
	return utilnet.JoinSchemeNamePort("https", service, strconv.Itoa(int(port)))
}
