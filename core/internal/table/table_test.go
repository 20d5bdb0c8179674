package table

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
)

func TestCells_HaveTheirColumnsTypeOrAreEmpty(t *testing.T) {
	obj := &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"name": "lan"},
		"spec":     map[string]any{"mtu": int64(1500), "load": 1.5, "hosts": []any{"a", nil}, "since": "never"},
	}}
	computed := func(text string) func(*unstructured.Unstructured) string {
		return func(*unstructured.Unstructured) string { return text }
	}
	for name, tc := range map[string]struct {
		column installers.Column
		want   any
	}{
		"an integer":            {installers.Column{Type: "integer", JSONPath: ".spec.mtu"}, int64(1500)},
		"a fraction as integer": {installers.Column{Type: "integer", JSONPath: ".spec.load"}, int64(1)},
		"a number as text":      {installers.Column{Type: "string", JSONPath: ".spec.mtu"}, "1500"},
		"a list as text":        {installers.Column{Type: "string", JSONPath: ".spec.hosts"}, `["a",null]`},
		"another type":          {installers.Column{Type: "boolean", JSONPath: ".spec.mtu"}, nil},
		"a missing field":       {installers.Column{Type: "string", JSONPath: ".status.phase"}, nil},
		"a filter on null":      {installers.Column{Type: "string", JSONPath: `.spec.hosts[?(@.x=="y")].x`}, nil},
		"a broken path":         {installers.Column{Type: "string", JSONPath: ".spec["}, nil},
		"a broken date":         {installers.Column{Type: "date", JSONPath: ".spec.since"}, "<invalid>"},
		"a computed integer":    {installers.Column{Type: "integer", Cell: computed("7")}, int64(7)},
		"a computed mistake":    {installers.Column{Type: "integer", Cell: computed("seven")}, nil},
	} {
		if got := New([]installers.Column{tc.column}).Cells(obj); !reflect.DeepEqual(got, []any{"lan", tc.want}) {
			t.Errorf("%s: cells = %#v, want the name and %#v", name, got, tc.want)
		}
	}
}

func TestNew_PutsTheNameWhereAColumnAsks(t *testing.T) {
	p := New([]installers.Column{{Name: "Type", Type: "string", JSONPath: ".type"}, {Name: "Object", Type: "string", Format: "name"}})
	obj := &unstructured.Unstructured{Object: map[string]any{"type": "Normal", "metadata": map[string]any{"name": "lan"}}}
	if got := p.Cells(obj); !reflect.DeepEqual(got, []any{"Normal", "lan"}) {
		t.Errorf("cells = %v, want the type and then the name", got)
	}
}
