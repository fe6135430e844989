package snapshot

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zip"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Reader reads a snapshot. It is safe for concurrent use.
type Reader struct {
	Manifest
	path    string
	archive *zip.ReadCloser
}

// Open opens a snapshot and checks all of it, so that a damaged one is refused
// before anything is concluded from its first part.
func Open(path string) (*Reader, error) {
	archive, err := zip.OpenReader(path)
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the snapshot %s: %w", path, failure.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a snapshot, or it is cut short or corrupt: %w", path, err)
	}
	r := &Reader{path: path, archive: archive}
	if err := r.check(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() { _ = r.archive.Close() }

func (r *Reader) corrupt(err error) error {
	return fmt.Errorf("the snapshot %s is corrupt: %w", r.path, err)
}

func (r *Reader) check() error {
	// A later format may differ in all but this field.
	var head struct {
		Format int `json:"format"`
	}
	if err := r.readJSON(manifestName, &head); err != nil {
		return err
	}
	switch {
	case head.Format > Format:
		return fmt.Errorf("the snapshot %s has format %d, and this release reads up to format %d: use a newer convaudit", r.path, head.Format, Format)
	case head.Format < 1:
		return r.corrupt(errors.New("its manifest names no format"))
	}
	if err := r.readJSON(manifestName, &r.Manifest); err != nil {
		return err
	}
	for _, kind := range r.Kinds {
		if _, err := r.read(kind.CRDFile); err != nil {
			return err
		}
		rows, err := r.Rows(kind)
		if err != nil {
			return err
		}
		n, err := rows.count(kind.Objects + 1)
		rows.Close()
		if err != nil {
			return err
		}
		if n != kind.Objects {
			return r.corrupt(fmt.Errorf("%s does not hold the %d objects that the manifest says", kind.ObjectsFile, kind.Objects))
		}
	}
	return nil
}

func (r *Reader) read(name string) ([]byte, error) {
	entry, err := r.archive.Open(name)
	if err != nil {
		return nil, r.corrupt(err)
	}
	defer entry.Close()
	data, err := io.ReadAll(io.LimitReader(entry, maxEntryBytes+1))
	if err != nil {
		return nil, r.corrupt(fmt.Errorf("%s: %w", name, err))
	}
	if len(data) > maxEntryBytes {
		return nil, r.corrupt(fmt.Errorf("%s is larger than the limit of %d MiB", name, maxEntryBytes>>20))
	}
	return data, nil
}

func (r *Reader) readJSON(name string, into any) error {
	data, err := r.read(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return r.corrupt(fmt.Errorf("%s: %w", name, err))
	}
	return nil
}

// CRD returns a kind's CRD as it was.
func (r *Reader) CRD(kind Kind) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	return crd, r.readJSON(kind.CRDFile, crd)
}

// Rows opens a kind's objects. The caller must close them.
func (r *Reader) Rows(kind Kind) (*Rows, error) {
	entry, err := r.archive.Open(kind.ObjectsFile)
	if err != nil {
		return nil, r.corrupt(err)
	}
	return &Rows{reader: r, name: kind.ObjectsFile, entry: entry, lines: bufio.NewReaderSize(entry, 64<<10)}, nil
}
