package catalog

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestDerive_LetsGoOfWhatIsUnused(t *testing.T) {
	type big struct{ build int }
	type small struct{ build int }
	synctest.Test(t, func(t *testing.T) {
		var v Version
		var derivations, keeps int
		expect := func(when string, want int) {
			t.Helper()
			derived, _ := Derive(&v, func(*Version) (*big, error) { derivations++; return &big{derivations}, nil })
			kept, _ := Keep(&v, func(*Version) (*small, error) { keeps++; return &small{keeps}, nil })
			if derived.build != want || kept.build != 1 {
				t.Errorf("%s: derived %d times and kept %d times, want %d and 1", when, derived.build, kept.build, want)
			}
		}
		for range 10 {
			expect("in steady use", 1)
			time.Sleep(keepFor - time.Second)
		}
		time.Sleep(keepFor + 2*time.Second)
		expect("after a pause", 2)
	})
}

func BenchmarkDerive(b *testing.B) {
	var v Version
	for b.Loop() {
		_, _ = Derive(&v, func(*Version) (*int, error) { return new(int), nil })
	}
}
