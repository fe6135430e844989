// Package image tests the install as the README gives it: "make deploy" builds
// the Dockerfile and pushes it to a registry, and the image that the Deployment
// then names is pulled and run as a kubelet would. The tests need Linux.
//
// They run in a network namespace of their own, which has nothing but its
// loopback interface. The pod can therefore listen on the Deployment's own ports,
// and webhooks can have addresses that the API server accepts for a pod.
package image
