// Package manifest reads Kubernetes objects from the files that people have:
// release bundles, the output of helm or kustomize, and folders of either.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// extensions are those of the files that are read in a folder.
var extensions = []string{".yaml", ".yml", ".json"}

// Document is one object, and where it was read.
type Document struct {
	// Source is the file's path, or "standard input".
	Source string
	Object *unstructured.Unstructured
}

// Read returns the objects in the given files and folders, in order, with each
// List replaced by its items. Folders are read recursively, except for hidden
// entries. Documents that are no Kubernetes objects, such as a chart's values,
// are passed over. An error names the file at fault.
func Read(paths []string, stdin io.Reader) ([]Document, error) {
	var docs []Document
	for _, path := range paths {
		found, err := readPath(path, stdin)
		if err != nil {
			return nil, err
		}
		docs = append(docs, found...)
	}
	return docs, nil
}

func readPath(path string, stdin io.Reader) ([]Document, error) {
	if path == Stdin {
		return decode("standard input", stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.Contains(path, "://"):
		return nil, fmt.Errorf("%s: URLs are not fetched; download the file, or pipe it to \"-f -\"", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case info.IsDir():
		return readFolder(path)
	}
	return readFile(path)
}

func readFolder(folder string) ([]Document, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var docs []Document
	for _, entry := range entries {
		var found []Document
		switch path := filepath.Join(folder, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
			// Such as .git, or the second copy of each file in a ConfigMap volume.
		case entry.IsDir():
			found, err = readFolder(path)
		case slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
			found, err = readFile(path)
		}
		if err != nil {
			return nil, err
		}
		docs = append(docs, found...)
	}
	return docs, nil
}

func readFile(path string) ([]Document, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return decode(path, f)
}
