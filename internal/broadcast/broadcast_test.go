package broadcast_test

import (
	"testing"

	"github.com/outrigger-project/outrigger/internal/broadcast"
)

func TestSignal_WakesThoseWhoAskedBeforeIt(t *testing.T) {
	var s broadcast.Signal
	s.Send()
	first, second := s.Next(), s.Next()
	s.Send()
	for name, tc := range map[string]struct {
		c     <-chan struct{}
		woken bool
	}{"first": {first, true}, "second": {second, true}, "late": {s.Next(), false}} {
		woken := false
		select {
		case <-tc.c:
			woken = true
		default:
		}
		if woken != tc.woken {
			t.Errorf("%s: woken = %t, want %t", name, woken, tc.woken)
		}
	}
}
