package work

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
)

// A Form is one in which a list can be asked for.
type Form struct {
	Name string

	accept, query string
	verify        func(w *Widgets, list []byte, serials []int) error
}

// Forms returns JSON, YAML and Table. The last holds whole objects, so that it is as large as the others.
func Forms() []Form {
	return []Form{
		{Name: "JSON", verify: func(w *Widgets, list []byte, serials []int) error { return w.verifyList(list, serials, 0, 1) }},
		{Name: "YAML", accept: "application/yaml", verify: (*Widgets).verifyYAML},
		{Name: "Table", accept: "application/json;as=Table;g=meta.k8s.io;v=v1", query: "?includeObject=Object", verify: (*Widgets).verifyTable},
	}
}

// ListAtOnce has every client list all widgets. Each fourth reads slowly, at 5 MB/s.
// The first one's reply is checked, and the others must get the same bytes.
func (w *Widgets) ListAtOnce(ctx context.Context, clients []*client.Client, form Form) error {
	var first bytes.Buffer
	sums, serials := make([]uint32, len(clients)), slices.Clone(w.serials)
	w.pending = append(w.pending, func() error {
		return errors.Join(form.verify(w, first.Bytes(), serials), verifySame(sums))
	})
	return client.Each(ctx, len(clients), len(clients), func(ctx context.Context, i int) error {
		body, err := clients[i].Open(ctx, client.Request{Path: Path + form.query, Accept: form.accept})
		if err != nil {
			return err
		}
		defer body.Close()
		sum := crc32.NewIEEE()
		to := io.Writer(sum)
		switch {
		case i == 0:
			to = io.MultiWriter(sum, &first)
		case i%4 == 3:
			to = &slowWriter{Writer: sum, due: time.Now()}
		}
		if n, err := io.Copy(to, body); err != nil {
			return fmt.Errorf("read a list as %s, after %d bytes: %w", form.Name, n, err)
		}
		sums[i] = sum.Sum32()
		return nil
	})
}

type slowWriter struct {
	io.Writer
	due time.Time
}

func (s *slowWriter) Write(p []byte) (int, error) {
	s.due = s.due.Add(time.Duration(len(p)) * time.Second / 5e6)
	time.Sleep(time.Until(s.due))
	return s.Writer.Write(p)
}

func (w *Widgets) verifyTable(reply []byte, serials []int) error {
	var table struct{ Rows []struct{ Object object } }
	if err := json.Unmarshal(reply, &table); err != nil {
		return fmt.Errorf("decode table: %w", err)
	}
	items := make([]object, len(table.Rows))
	for i, row := range table.Rows {
		items[i] = row.Object
	}
	return w.verifyItems(items, serials, 0, 1)
}

// verifyYAML looks for each name and serial in turn, since decoding 50 MB of YAML takes longer than serving it.
func (*Widgets) verifyYAML(reply []byte, serials []int) error {
	for i, serial := range serials {
		for _, line := range []string{" name: " + name(i) + "\n", fmt.Sprintf(" serial: %d\n", serial)} {
			var found bool
			if _, reply, found = bytes.Cut(reply, []byte(line)); !found {
				return fmt.Errorf("widget %s lacks the line %q", name(i), line)
			}
		}
	}
	return nil
}
