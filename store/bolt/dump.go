package bolt

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/pages"
)

// A dump is a store's records at one moment, without history or indexes. Snapshots
// and backups hold one. It is a line that names the format, and then, in gzip, a
// dumpHeader and each key and record after its length, a uvarint.
const (
	dumpMagic = "outrigger records "
	// maxField is more than any record has.
	maxField = 4 << 20
)

type dumpHeader struct {
	Version store.Version
	// Taken is in seconds since 1970, by whatever clock the machine had.
	Taken   int64
	Records int64
}

func (h dumpHeader) taken() time.Time { return time.Unix(h.Taken, 0).UTC() }

// dump writes the records of a survey.
func (v *survey) dump(ctx context.Context, w io.Writer, now time.Time, progress Progress) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	buffered.WriteString(dumpMagic + format + "\n") //nolint:errcheck // Flush reports it
	packed, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := binary.Write(packed, binary.BigEndian, dumpHeader{v.state.head(), now.Unix(), v.state.records}); err != nil {
		return err
	}
	var entry []byte
	err = v.records(ctx, progress, func(key, data []byte) error {
		entry = append(binary.AppendUvarint(entry[:0], uint64(len(key))), key...)
		entry = append(binary.AppendUvarint(entry, uint64(len(data))), data...)
		_, err := packed.Write(entry)
		return err
	})
	if err != nil {
		return err
	}
	if err := packed.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// dumpReader reads a dump that may be damaged.
type dumpReader struct {
	dumpHeader
	Report
	r *bufio.Reader
}

func badDump(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("its records are cut short")
	}
	return fmt.Errorf("its records are damaged (%w)", cause)
}

func openDump(r io.Reader) (*dumpReader, error) {
	buffered := bufio.NewReader(r)
	line, err := buffered.ReadSlice('\n')
	switch found, ours := strings.CutPrefix(strings.TrimSuffix(string(line), "\n"), dumpMagic); {
	case err != nil || !ours:
		return nil, badDump(errors.New("they have no heading"))
	case found != format:
		return nil, fmt.Errorf("its records have format %.20q and this release reads format %q; run the release that wrote them", found, format)
	}
	packed, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, badDump(err)
	}
	d := &dumpReader{r: bufio.NewReader(packed)}
	if err := binary.Read(d.r, binary.BigEndian, &d.dumpHeader); err != nil {
		return nil, badDump(err)
	}
	return d, nil
}

// records visits them all. Only if it succeeds were they, and the header, right.
func (d *dumpReader) records(ctx context.Context, progress Progress, visit pages.Visitor) (err error) {
	var last, key, data []byte
	for range d.dumpHeader.Records {
		if key, err = d.field(key); err != nil {
			return err
		}
		if data, err = d.field(data); err != nil {
			return err
		}
		if bytes.Compare(key, last) <= 0 {
			return badDump(errors.New("they are out of order"))
		}
		last = append(last[:0], key...)
		d.add(key, data)
		progress.tell(d.Report.Records, int(d.dumpHeader.Records))
		if err := errors.Join(ctx.Err(), visit(key, data)); err != nil {
			return err
		}
	}
	// gzip compares its checksum at the end.
	switch _, err := d.r.ReadByte(); {
	case err == nil:
		return badDump(errors.New("there are too many"))
	case err != io.EOF: // only the bare one is a clean end
		return badDump(err)
	}
	return nil
}

func (d *dumpReader) field(buffer []byte) ([]byte, error) {
	size, err := binary.ReadUvarint(d.r)
	if err == nil && size > maxField {
		err = errors.New("one is too long")
	}
	if err == nil {
		buffer = slices.Grow(buffer[:0], int(size))[:size]
		_, err = io.ReadFull(d.r, buffer)
	}
	if err != nil {
		return nil, badDump(err)
	}
	return buffer, nil
}

// CheckDump reads all of a dump, and says what it holds.
func CheckDump(ctx context.Context, r io.Reader, progress Progress) (Report, error) {
	d, err := openDump(r)
	if err != nil {
		return Report{}, err
	}
	err = d.records(ctx, progress, discard)
	return d.Report, err
}

func discard(_, _ []byte) error { return nil }
