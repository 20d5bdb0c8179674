package table

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
)

func TestPrinter_ComputesExpressions(t *testing.T) {
	many := make([]any, 1000)
	obj := &unstructured.Unstructured{Object: map[string]any{
		"tags": []any{"a", "b"}, "from": "2020-01-01T00:00:00Z", "to": "2020-01-01T00:01:05Z", "many": many,
	}}
	for _, tc := range []struct {
		kind, expression string
		want             any
	}{
		{"string", "self.tags.join(',')", "a,b"},
		{"integer", "size(self.tags)", int64(2)},
		{"boolean", "timestamp(self.to) < now", true},
		{"string", "timestamp(self.to) - timestamp(self.from)", "1m5s"},
		{"date", "now - duration('50h')", "2d2h"},
		{"string", "self.?absent.orValue('none')", "none"},
		{"number", "1.0 / 4.0", 0.25},
		{"number", "1.0 / 0.0", nil},
		{"number", "0.0 / 0.0", nil},
		{"string", "self.absent", nil},
		{"string", "self.tags", nil},
		{"integer", "size(self.many.map(a, self.many.map(b, 1)))", nil}, // it costs too much
	} {
		columns := []installers.Column{{Name: "X", Type: tc.kind, Expression: tc.expression}}
		if err := Check(columns); err != nil {
			t.Fatal(err)
		}
		if got := New(columns).Cells(obj)[1]; got != tc.want {
			t.Errorf("%s = %#v, want %#v", tc.expression, got, tc.want)
		}
	}
	if err := Check([]installers.Column{{Name: "Tags", Expression: "slef.tags"}}); err == nil || !strings.Contains(err.Error(), "column Tags") {
		t.Errorf("a misspelt expression gives %v", err)
	}
}
