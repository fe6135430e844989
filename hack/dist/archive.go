package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
)

// writeArchive packs the files of dir in the format that name ends with. A tar
// archive has them under prefix.
func (r *release) writeArchive(name, dir, prefix string) error {
	var archive bytes.Buffer
	var err error
	if path.Ext(name) == ".zip" {
		zipped := zip.NewWriter(&archive)
		err = errors.Join(zipped.AddFS(os.DirFS(dir)), zipped.Close())
	} else {
		err = writeTarGz(&archive, os.DirFS(dir), prefix)
	}
	if err != nil {
		return fmt.Errorf("packing %s: %w", name, err)
	}
	return r.write(name, archive.Bytes())
}

// writeTarGz leaves out the builder's user name, which tar.Writer.AddFS would record.
func writeTarGz(w io.Writer, files fs.FS, prefix string) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: path.Join(prefix, name), Size: int64(len(data)), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = archive.Write(data)
		return err
	})
	return errors.Join(err, archive.Close(), compressed.Close())
}
