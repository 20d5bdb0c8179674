package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
)

const (
	// epoch dates every file 2000-01-01. A commit's time would not do, since a source tarball has none.
	epoch   = 946684800
	arMagic = "!<arch>\n"
)

// tarball returns a compressed archive of the files and the folders above them, all owned by root.
func tarball(files tree) ([]byte, error) {
	all := maps.Clone(files)
	for name := range files {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			all[dir] = file{mode: fs.ModeDir | 0o755}
		}
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	err := addEntry(archive, ".", file{mode: fs.ModeDir | 0o755})
	for _, name := range slices.Sorted(maps.Keys(all)) {
		err = errors.Join(err, addEntry(archive, "./"+name, all[name]))
	}
	err = errors.Join(err, archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

func addEntry(archive *tar.Writer, name string, f file) error {
	header := &tar.Header{
		Typeflag: tar.TypeReg, Name: name, Size: int64(len(f.data)), Mode: int64(f.mode.Perm()),
		Uname: "root", Gname: "root", ModTime: time.Unix(epoch, 0),
		Format: tar.FormatGNU, // dpkg does not read PAX
	}
	if f.mode.IsDir() {
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := archive.Write(f.data)
	return err
}

// appendMember adds a file to an ar archive, in which each starts at an even offset.
func appendMember(archive []byte, name string, data []byte) []byte {
	const owner, group, mode = 0, 0, 0o100644
	archive = fmt.Appendf(archive, "%-16s%-12d%-6d%-6d%-8o%-10d`\n", name, epoch, owner, group, mode, len(data))
	archive = append(archive, data...)
	if len(data)%2 != 0 {
		archive = append(archive, '\n')
	}
	return archive
}
