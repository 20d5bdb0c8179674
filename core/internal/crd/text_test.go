package crd

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestPacker_ShrinksWhatReadsTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacker()
		want := `{"description":"` + strings.Repeat("wörds ", 50_000) + `"}`
		expect := func(text *schemaText) {
			t.Helper()
			if got, err := text.read(); err != nil || string(got) != want {
				t.Errorf("read = %.40q, %v; want %.40q", got, err, want)
			}
		}
		early := p.hold([]byte(want))
		expect(early)
		go func() { _ = p.run(t.Context()) }()
		synctest.Wait()
		late := p.hold([]byte(want))
		synctest.Wait()
		for _, text := range []*schemaText{early, late} {
			if expect(text); len(text.data) > len(want)/10 {
				t.Errorf("%d bytes are held for %d", len(text.data), len(want))
			}
		}
	})
}
