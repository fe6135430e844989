// Package serve runs a released conversion webhook for the accuracy test. Each
// release beside it is a module of its own, with the Kubernetes libraries that it
// was released with, so this package imports only the standard library.
package serve

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
)

// Webhook serves handler on loopback. It prints the URL and the certificate as
// the clientConfig of a CRD, and returns when the standard input closes.
func Webhook(handler http.Handler) {
	server := httptest.NewTLSServer(handler)
	Must(json.NewEncoder(os.Stdout).Encode(map[string]any{
		"url":      server.URL,
		"caBundle": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}))
	_, _ = io.Copy(io.Discard, os.Stdin) // An error ends the wait as well.
}

// Must ends the program if err is not nil.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
