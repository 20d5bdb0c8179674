package crd

import (
	"compress/flate"
	"strings"
	"testing"
)

func TestSchemaText_ReadsTheSameOncePacked(t *testing.T) {
	w, err := flate.NewWriter(nil, flate.BestSpeed)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`{}`, `{"description":"` + strings.Repeat("wörds ", 50_000) + `"}`} {
		text := newSchemaText([]byte(want))
		for range 2 {
			text.pack(func() *flate.Writer { return w })
			if got, err := text.read(); err != nil || string(got) != want {
				t.Errorf("read = %.40q, %v; want %.40q", got, err, want)
			}
		}
		if !text.equal(newSchemaText([]byte(want))) || text.equal(newSchemaText([]byte("["+want[1:]))) {
			t.Errorf("%.40q is not equal to itself alone", want)
		}
	}
}
