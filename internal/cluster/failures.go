package cluster

import (
	"regexp"
	"strings"
)

// The server has no code or reason for a failed conversion, only words.

// ConversionFailure reports whether the server blames a conversion webhook.
func ConversionFailure(err error) bool { return strings.Contains(err.Error(), "conversion webhook") }

// UntrustedWebhook reports whether the server refuses a conversion webhook's certificate.
func UntrustedWebhook(err error) bool {
	return ConversionFailure(err) && strings.Contains(err.Error(), `": tls: failed to verify certificate`)
}

// connectionFaults has the causes of a failed call to a webhook, by the server's words.
var connectionFaults = []struct{ words, cause string }{
	{"x509: certificate has expired", "its certificate has expired or is not valid yet, and so does not verify against the CRD's caBundle"},
	{"x509: certificate is valid for", "its certificate is for another name, and so does not verify against the CRD's caBundle"},
	{"tls: failed to verify certificate", "its certificate does not verify against the CRD's caBundle"},
	{"no endpoints available", "its Service has no ready endpoints"},
	{"no service port", "its Service does not have the port"},
	{`" not found`, "its Service does not exist"},
	{"connection refused", "nothing listens at its address: the connection is refused"},
	{"no such host", "its host name does not resolve"},
	{"dial tcp", "it cannot connect to the webhook's address"},
}

var failedPost = regexp.MustCompile(`conversion webhook for [^:]* failed: Post "[^"]*": (.*)`)

// ConnectionFault says why the server's call has not reached a conversion webhook.
// It returns "" if an error says nothing of the kind.
func ConnectionFault(err error) string {
	match := failedPost.FindStringSubmatch(err.Error())
	for _, fault := range connectionFaults {
		if match != nil && strings.Contains(match[1], fault.words) {
			return fault.cause
		}
	}
	return ""
}

var invalidVersion = regexp.MustCompile(`request to convert CR from an invalid group/version: [a-z0-9.-]+/([a-z0-9-]+)`)

// RemovedVersion returns the version at which the server has found an object
// stored, and that the CRD does not have. It returns "" for any other error.
func RemovedVersion(err error) string {
	if match := invalidVersion.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}
