package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// etcdEntry is a key and its value in etcd's JSON gateway.
type etcdEntry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
}

// Stored returns the bytes that etcd holds of a custom resource. The key is
// "GROUP/PLURAL/NAMESPACE/NAME", without the namespace if there is none.
func (e *Env) Stored(ctx context.Context, key string) ([]byte, error) {
	var found struct {
		Entries []etcdEntry `json:"kvs"`
	}
	if err := e.callEtcd(ctx, "range", etcdEntry{Key: []byte("/registry/" + key)}, &found); err != nil {
		return nil, err
	}
	if len(found.Entries) != 1 {
		return nil, fmt.Errorf("etcd has no %s", key)
	}
	return found.Entries[0].Value, nil
}

// Restore puts bytes from Stored back. No request to the API server can undo a
// write so exactly, since it would store the object anew.
func (e *Env) Restore(ctx context.Context, key string, stored []byte) error {
	return e.callEtcd(ctx, "put", etcdEntry{Key: []byte("/registry/" + key), Value: stored}, &struct{}{})
}

func (e *Env) callEtcd(ctx context.Context, method string, entry etcdEntry, result any) error {
	body, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.plane.Etcd.URL.JoinPath("v3/kv", method).String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd answers %s", response.Status)
	}
	return json.NewDecoder(response.Body).Decode(result)
}
