package openapi

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

// shelf holds the documents of one table. Making it loads no schema.
type shelf struct {
	table *catalog.Table
	// documents holds the forms of the document at each path, the default first.
	documents map[string][]*document
	paths     []string
}

func newShelf(table *catalog.Table, r *renderer) *shelf {
	var all []*catalog.Version
	byPath := map[string][]*catalog.Version{}
	for _, resource := range table.Resources() {
		for _, v := range resource.All {
			if table.Served(v.GVR()) != nil {
				all = append(all, v)
				path := pathV3 + v.Prefix()
				byPath[path] = append(byPath[path], v)
			}
		}
	}
	describe := func(media string, versions []*catalog.Version, render func(io.Writer, []*catalog.Version) error) *document {
		return &document{
			media:  media,
			hash:   sync.OnceValue(func() string { return r.hash(media, versions) }),
			render: func(w io.Writer) error { return render(w, versions) },
		}
	}
	s := &shelf{table: table, documents: map[string][]*document{
		pathV2: {describe(mediaJSON, all, r.v2JSON), describe(mediaProtobuf, all, r.v2Protobuf)},
		pathV3: {describe(mediaJSON, all, nil)},
	}}
	s.documents[pathV3][0].render = s.index
	for path, versions := range byPath {
		s.documents[path] = []*document{describe(mediaJSON, versions, r.v3)}
	}
	s.paths = slices.Sorted(maps.Keys(s.documents))
	return s
}

// index renders /openapi/v3.
func (s *shelf) index(w io.Writer) error {
	paths := object{}
	for path, forms := range s.documents {
		if name, ok := strings.CutPrefix(path, pathV3+"/"); ok {
			paths[name] = object{"serverRelativeURL": path + "?hash=" + forms[0].hash()}
		}
	}
	return json.NewEncoder(w).Encode(object{"paths": paths})
}

// digest stands for all that a version contributes to a document.
type digest [sha256.Size]byte

// hash names the document that r makes of versions.
func (r *renderer) hash(media string, versions []*catalog.Version) string {
	h := sha256.New()
	fmt.Fprintln(h, r.build(), media)
	for _, v := range versions {
		d, _ := catalog.Keep(v, digestOf) // digestOf never fails
		h.Write(d[:])
	}
	return fmt.Sprintf("%X", h.Sum(nil))
}

func digestOf(v *catalog.Version) (*digest, error) {
	h := sha256.New()
	for _, e := range endpoints(v) {
		fmt.Fprintf(h, "%+v\n", e)
	}
	for _, m := range slices.Concat(ownModels(v), subresourceModels(v)) {
		fmt.Fprintln(h, m.name, m.kind, m.selectable, m.encrypted)
		if m.load != nil {
			text, err := m.load()
			fmt.Fprintln(h, len(text), err)
			h.Write(text)
		}
	}
	return (*digest)(h.Sum(nil)), nil
}
