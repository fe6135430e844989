package snapshot

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/convaudit/convaudit/internal/document"
)

// Writer writes a snapshot to a temporary file, and puts it in place on Commit.
type Writer struct {
	path     string
	file     *os.File
	archive  *zip.Writer
	manifest Manifest
	attempts int
}

// Create starts a snapshot. The caller must call Close.
func Create(path, cluster string, takenAt time.Time) (*Writer, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write the snapshot %s: it is not a regular file", path)
	}
	// CreateTemp makes the file readable by its owner alone.
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return nil, fmt.Errorf("cannot write the snapshot %s: %w", path, errors.Unwrap(err))
	}
	w := &Writer{path: path, file: file, archive: zip.NewWriter(file), manifest: Manifest{Format: Format, Cluster: cluster, TakenAt: takenAt.UTC()}}
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // The level is valid.
	w.archive.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
		deflater.Reset(out)
		return deflater, nil
	})
	return w, nil
}

// WriteError is a failure of the file, and not of the objects' source.
type WriteError struct{ Err error }

func (e *WriteError) Error() string { return "writing the snapshot: " + e.Err.Error() }
func (e *WriteError) Unwrap() error { return e.Err }

// Add saves a CRD and the rows that each gives, and returns their number. The
// snapshot lists only the last Add of a CRD that succeeded.
func (w *Writer) Add(crd *apiextensionsv1.CustomResourceDefinition, each func(visit func(document.Row) error) error) (int64, error) {
	w.attempts++
	folder := fmt.Sprintf("%04d-%s/", w.attempts, crd.Name)
	kind := Kind{
		Name: crd.Name, UID: string(crd.UID), Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind,
		CRDFile: folder + "crd.json", ObjectsFile: folder + "objects.jsonl",
	}
	if err := w.addJSON(kind.CRDFile, crd); err != nil {
		return 0, err
	}
	entry, err := w.create(kind.ObjectsFile)
	if err != nil {
		return 0, failed(err)
	}
	lines := bufio.NewWriterSize(entry, 64<<10)
	err = each(func(row document.Row) error {
		kind.Objects++
		line, err := document.Marshal(row)
		if err == nil {
			_, err = lines.Write(append(line, '\n'))
		}
		return failed(err)
	})
	if err != nil {
		return 0, err
	}
	w.manifest.Kinds = append(slices.DeleteFunc(w.manifest.Kinds, func(k Kind) bool { return k.Name == kind.Name }), kind)
	return kind.Objects, failed(lines.Flush())
}

func (w *Writer) create(name string) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: w.manifest.TakenAt}
	header.SetMode(0o600)
	return w.archive.CreateHeader(header)
}

func (w *Writer) addJSON(name string, value any) error {
	entry, err := w.create(name)
	if err == nil {
		err = json.NewEncoder(entry).Encode(value)
	}
	return failed(err)
}

// Empty reports whether no CRD has been added.
func (w *Writer) Empty() bool { return len(w.manifest.Kinds) == 0 }

// Commit finishes the snapshot, and replaces whatever was at its path.
func (w *Writer) Commit() error {
	if err := w.addJSON(manifestName, w.manifest); err != nil {
		return err
	}
	if err := errors.Join(w.archive.Close(), w.file.Sync(), w.file.Close()); err != nil {
		return failed(err)
	}
	return failed(os.Rename(w.file.Name(), w.path))
}

// Close removes what is left of a snapshot that was not committed.
func (w *Writer) Close() {
	// Both fail, rightly, after Commit.
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return &WriteError{err}
}
