package cluster

import (
	"context"
	"io"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/convaudit/convaudit/internal/document"
)

// newDynamicClient returns a dynamic client that decodes lists in one pass.
// The stock decoder takes several, and would dominate an audit.
func newDynamicClient(cfg *rest.Config, httpClient *http.Client) (dynamic.Interface, error) {
	cfg = dynamic.ConfigFor(cfg)
	cfg.GroupVersion = nil
	cfg.ContentType, cfg.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	cfg.NegotiatedSerializer = negotiator{cfg.NegotiatedSerializer}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(cfg, httpClient)
	if err != nil {
		return nil, err
	}
	return dynamic.New(restClient), nil
}

type negotiator struct{ runtime.NegotiatedSerializer }

func (n negotiator) DecoderToVersion(decoder runtime.Decoder, gv runtime.GroupVersioner) runtime.Decoder {
	return listDecoder{n.NegotiatedSerializer.DecoderToVersion(decoder, gv)}
}

// listDecoder decodes lists, and leaves the rest to the stock decoder. Each
// item's metadata.managedFields stays JSON text, for takeManagedFields.
type listDecoder struct{ runtime.Decoder }

func (l listDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	list, ok := into.(*unstructured.UnstructuredList)
	if !ok {
		return l.Decoder.Decode(data, defaults, into)
	}
	var meta metav1.ListMeta
	err := document.Decode(data, func(d *document.Decoder) error {
		item := func() error {
			content, managedFields, err := d.Resource()
			if managedFields != nil {
				content.Metadata()["managedFields"] = managedFields
			}
			list.Items = append(list.Items, unstructured.Unstructured{Object: content})
			return err
		}
		return d.Fields(func(name string) error {
			switch name {
			case "items":
				return d.Items(item)
			case "metadata":
				return d.Into(&meta)
			}
			return d.Skip()
		})
	})
	list.SetResourceVersion(meta.ResourceVersion)
	list.SetContinue(meta.Continue)
	list.SetRemainingItemCount(meta.RemainingItemCount)
	return list, nil, err
}

// takeManagedFields removes an item's managedFields and returns them.
func takeManagedFields(item document.Content) jsontext.Value {
	managedFields, _ := item.Metadata()["managedFields"].(jsontext.Value)
	delete(item.Metadata(), "managedFields")
	return managedFields
}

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
		// client-go would repeat the request ten times without a look at why it
		// failed. The status that retry sees has the same delay.
		response.Header.Del("Retry-After")
	}
	return response, err
}
