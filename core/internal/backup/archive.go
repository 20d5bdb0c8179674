// Package backup writes and reads the archive that holds a server's records and keys,
// and restores one. docs/storage.md describes the format.
package backup

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"
)

const (
	format = 1

	manifestName = "outrigger-backup.json"
	recordsName  = "records"

	// maxFiles and maxBytes bound all but the records, which is held in memory.
	maxFiles = 100
	maxBytes = 16 << 20
)

type manifest struct {
	Format  int       `json:"format"`
	Taken   time.Time `json:"taken"`
	Release string    `json:"release"`
	// SHA256 has every file between the manifest and the records.
	SHA256 map[string]string `json:"sha256"`
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func write(w io.Writer, release string, files files, records *os.File) error {
	m := manifest{Format: format, Taken: time.Now().UTC().Truncate(time.Second), Release: release, SHA256: map[string]string{}}
	for name, data := range files {
		m.SHA256[name] = sum(data)
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	info, err := records.Stat()
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	begin := func(name string, size int64) error {
		return archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: m.Taken})
	}
	for _, name := range append([]string{manifestName}, slices.Sorted(maps.Keys(files))...) {
		data := files[name]
		if name == manifestName {
			data = text
		}
		if err := begin(name, int64(len(data))); err != nil {
			return err
		}
		if _, err := archive.Write(data); err != nil {
			return err
		}
	}
	if err := begin(recordsName, info.Size()); err != nil {
		return err
	}
	if _, err := io.Copy(archive, records); err != nil {
		return err
	}
	return archive.Close()
}

// Archive is a backup that has been read and checked as far as its records.
type Archive struct {
	// Taken is by the clock that the machine had.
	Taken time.Time
	// Records is a dump of the store, which has a checksum of its own.
	Records io.Reader

	files files
}

// HasKeyFile reports whether the key to the encrypted records is in the backup.
func (a *Archive) HasKeyFile() bool { return a.files[keyName] != nil }

var errForeign = errors.New("it is not a backup that outrigger backup wrote; if it is compressed, unpack it first")

// Open starts to read a backup.
func Open(r io.Reader) (*Archive, error) {
	archive := tar.NewReader(r)
	header, err := archive.Next()
	if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
		return nil, err
	} else if err != nil || header.Name != manifestName {
		return nil, errForeign
	}
	m, err := readManifest(archive)
	if err != nil {
		return nil, err
	}
	a, room := &Archive{Taken: m.Taken, Records: archive, files: files{}}, int64(maxBytes)
	for {
		if header, err = archive.Next(); err != nil {
			return nil, broken(err)
		}
		name := header.Name
		if name == recordsName && len(a.files) == len(m.SHA256) {
			return a, nil
		}
		if room -= header.Size; room < 0 || !belongs(name) || a.files[name] != nil {
			return nil, fmt.Errorf("it is damaged (%.60q is out of place)", name)
		}
		if a.files[name], err = io.ReadAll(archive); err != nil {
			return nil, broken(err)
		}
		if sum(a.files[name]) != m.SHA256[name] {
			return nil, fmt.Errorf("it is damaged (%.60q fails its checksum)", name)
		}
	}
}

func readManifest(r io.Reader) (m manifest, _ error) {
	text, err := io.ReadAll(io.LimitReader(r, 1<<20))
	if err != nil {
		return m, broken(err)
	}
	// A later format may give the other fields other types.
	switch err := json.Unmarshal(text, &m); {
	case m.Format != 0 && m.Format != format:
		return m, fmt.Errorf("it has format %d and this release reads format %d; run the release that wrote it, %.40q", m.Format, format, m.Release)
	case err != nil || m.Format == 0 || len(m.SHA256) > maxFiles:
		return m, errors.New("it is damaged (its manifest is unreadable)")
	}
	return m, nil
}

func broken(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short")
	}
	return fmt.Errorf("it is damaged (%w)", cause)
}
