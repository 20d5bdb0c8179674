package linear

import (
	"testing"
	"time"
)

func TestHistory_IsJudgedByWhatClientsSaw(t *testing.T) {
	type step struct {
		Call
		answer
	}
	wrote, maybeWrote := step{Call: Call{verb: write, value: "1"}}, step{Call{verb: write, value: "1"}, answer{unknown: true}}
	saw := func(value string) step { return step{answer: answer{value: value}} }
	swapped := func(value string, refused bool) step {
		return step{Call{verb: swap, old: "0", value: value}, answer{refused: refused}}
	}
	for name, tc := range map[string]struct {
		steps []step
		legal bool
	}{
		"a stale read":               {steps: []step{wrote, saw("0")}},
		"a late write":               {steps: []step{maybeWrote, saw("0"), saw("1")}, legal: true},
		"a write that comes undone":  {steps: []step{maybeWrote, saw("1"), saw("0")}},
		"two winners of one swap":    {steps: []step{swapped("1", false), swapped("2", false)}},
		"a swap refused for nothing": {steps: []step{swapped("1", true)}},
	} {
		h := NewHistory(map[string]string{"": "0"})
		for i, s := range tc.steps {
			h.record(s.Call, s.answer, time.Duration(2*i), time.Duration(2*i+1))
		}
		if err := h.Check(); (err == nil) != tc.legal {
			t.Errorf("%s: Check = %v", name, err)
		}
	}
}
