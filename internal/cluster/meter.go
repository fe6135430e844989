package cluster

import (
	"context"
	"io"
	"net/http"
)

// meter counts the bytes of a response, and cuts it off at a limit. A list's
// own limit counts objects, whose sizes differ a thousandfold.
type meter struct {
	io.ReadCloser
	read, limit int
}

// exceeded reports whether the response was cut off.
func (m *meter) exceeded() bool { return m.read > m.limit }

func (m *meter) Read(p []byte) (int, error) {
	if m.exceeded() {
		// client-go would log any other error.
		return 0, io.EOF
	}
	n, err := m.ReadCloser.Read(p)
	m.read += n
	return n, err
}

type meterKey struct{}

// withMeter makes m measure the responses to requests made with the context.
func withMeter(ctx context.Context, m *meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

type meteredTransport struct{ http.RoundTripper }

func (t meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if m, ok := request.Context().Value(meterKey{}).(*meter); ok && err == nil {
		m.ReadCloser, m.read = response.Body, 0
		response.Body = m
	}
	return response, err
}
