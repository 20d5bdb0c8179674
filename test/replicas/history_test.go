package replicas

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// call is what a client asked of a register, which is one field of one object.
type call struct {
	key  string
	verb verb
	// value is what to write, and old what a swap must find.
	value, old string
}

type verb int

const (
	read verb = iota
	write
	swap
)

// answer is what came of it.
type answer struct {
	value string // of a read
	// refused is a swap that found another value.
	refused bool
	// unknown is a write that may happen at any later time, or never.
	unknown bool
}

const (
	initial = "0"
	never   = math.MaxInt64
)

func linearizable(history []porcupine.Operation) porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Partition: byKey,
		Init:      func() any { return initial },
		Step: func(state, input, output any) (bool, any) {
			c, _ := input.(call)
			a, _ := output.(answer)
			switch {
			case c.verb == read:
				return a.value == state, state
			case c.verb == swap && c.old != state:
				return a.refused || a.unknown, state
			}
			return !a.refused, c.value
		},
	}, history, time.Minute)
}

func byKey(history []porcupine.Operation) [][]porcupine.Operation {
	parts := map[string][]porcupine.Operation{}
	for _, op := range history {
		c, _ := op.Input.(call)
		parts[c.key] = append(parts[c.key], op)
	}
	return slices.Collect(maps.Values(parts))
}

func TestHistory_IsJudgedByWhatClientsSaw(t *testing.T) {
	type step struct {
		call
		answer
	}
	wrote, maybeWrote := step{call: call{verb: write, value: "1"}}, step{call{verb: write, value: "1"}, answer{unknown: true}}
	saw := func(value string) step { return step{answer: answer{value: value}} }
	swapped := func(value string, refused bool) step {
		return step{call{verb: swap, old: initial, value: value}, answer{refused: refused}}
	}
	for name, tc := range map[string]struct {
		steps []step
		want  porcupine.CheckResult
	}{
		"a stale read":               {[]step{wrote, saw(initial)}, porcupine.Illegal},
		"a late write":               {[]step{maybeWrote, saw(initial), saw("1")}, porcupine.Ok},
		"a write that comes undone":  {[]step{maybeWrote, saw("1"), saw(initial)}, porcupine.Illegal},
		"two winners of one swap":    {[]step{swapped("1", false), swapped("2", false)}, porcupine.Illegal},
		"a swap refused for nothing": {[]step{swapped("1", true)}, porcupine.Illegal},
	} {
		var history []porcupine.Operation
		for i, s := range tc.steps {
			history = append(history, operation(s.call, s.answer, time.Duration(2*i), time.Duration(2*i+1)))
		}
		if got := linearizable(history); got != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}

func operation(c call, a answer, from, to time.Duration) porcupine.Operation {
	if a.unknown {
		to = never
	}
	return porcupine.Operation{Input: c, Output: a, Call: int64(from), Return: int64(to)}
}
