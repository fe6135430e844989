package cluster

import (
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

// newDynamicClient returns a dynamic client that leaves the items of a list
// undecoded. The stock decoder would dominate an audit's time, and a page of
// trees its memory.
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

// listDecoder only splits a list into its items, which it leaves as JSON text
// for rawItems. Anything else goes to the stock decoder.
type listDecoder struct{ runtime.Decoder }

func (l listDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	list, ok := into.(*unstructured.UnstructuredList)
	if !ok {
		return l.Decoder.Decode(data, defaults, into)
	}
	var meta metav1.ListMeta
	var items []jsontext.Value
	err := document.Decode(data, func(d *document.Decoder) error {
		item := func() error {
			raw, err := d.Raw()
			items = append(items, raw)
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
	list.Object = map[string]any{"items": items}
	list.SetResourceVersion(meta.ResourceVersion)
	list.SetContinue(meta.Continue)
	list.SetRemainingItemCount(meta.RemainingItemCount)
	return list, nil, err
}

func rawItems(list *unstructured.UnstructuredList) []jsontext.Value {
	items, _ := list.Object["items"].([]jsontext.Value)
	return items
}
