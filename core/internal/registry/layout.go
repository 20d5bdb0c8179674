package registry

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/store"
)

// layout is how one version's objects lie in records.
type layout struct {
	// fingerprint changes with pruning, defaults and selectable fields: all that
	// could make a record differ from what a write would give now.
	fingerprint uint64
	// fields holds the path of each selectable field.
	fields map[string][]string
	// unset holds what those match in an object that lacks them, unless it is empty.
	unset map[string]string
}

func layoutOf(v *catalog.Version) (*layout, error) { return catalog.Keep(v, newLayout) }

func newLayout(v *catalog.Version) (*layout, error) {
	l := &layout{fields: map[string][]string{}, unset: map[string]string{}}
	hash := fnv.New64a()
	for _, f := range v.SelectableFields {
		l.fields[f.Name] = strings.Split(cmp.Or(f.Path, f.Name), ".")
		fmt.Fprintln(hash, f.Name, f.Path)
		if f.Unset != "" {
			l.unset[f.Name] = f.Unset
			fmt.Fprintln(hash, f.Unset)
		}
	}
	if v.Native == nil {
		parsed, err := v.Parsed()
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(hash, parsed.Fingerprint())
	}
	l.fingerprint = hash.Sum64()
	return l, nil
}

// fits reports whether a record's bytes are what v serves, as they are.
func (l *layout) fits(v *catalog.Version, h *store.Header) bool {
	return h.Fingerprint == l.fingerprint && h.Schema == v.APIVersion
}

func (l *layout) selectable(obj *unstructured.Unstructured) map[string]string {
	if len(l.fields) == 0 {
		return nil
	}
	values := make(map[string]string, len(l.fields))
	for name, path := range l.fields {
		switch value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...); value := value.(type) {
		case nil:
			if unset, ok := l.unset[name]; ok {
				values[name] = unset
			}
		case string:
			values[name] = value
		default:
			// As it is stored, since a client's 1e6 is read back as 1000000.
			text, _ := object.Append(nil, value) // on an error, the object is not stored
			values[name] = string(text)
		}
	}
	return values
}
