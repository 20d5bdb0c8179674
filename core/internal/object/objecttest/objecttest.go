// Package objecttest makes awkward JSON values for property tests.
package objecttest

import (
	"math"
	"math/rand/v2"
	"strings"
)

// Source gives the same values for the same seed.
type Source struct{ *rand.Rand }

// New returns the source of a seed.
func New(seed uint64) Source { return Source{rand.New(rand.NewPCG(seed, 0))} }

// Pick returns one of the choices.
func Pick[T any](s Source, choices ...T) T { return choices[s.IntN(len(choices))] }

// Text returns valid UTF-8 that is rich in what JSON escapes, and in what looks
// like the structure around it.
func (s Source) Text() string {
	var text strings.Builder
	for range s.IntN(4) {
		if s.IntN(4) == 0 {
			text.WriteByte(byte(s.IntN(128)))
			continue
		}
		text.WriteString(Pick(s, "a", "B", "0", " ", `"`, `\`, "/", "~", "<", ">", "&", "{", "}", "[", ",", "é", "\u2028", "\U0001F6F6",
			"kind", "metadata", "resourceVersion", `"metadata":{`))
	}
	return text.String()
}

// Object returns an object that is nested at most depth levels below its own.
func (s Source) Object(depth int) map[string]any {
	obj := map[string]any{}
	for range s.IntN(5) {
		obj[s.Text()] = s.Value(depth)
	}
	return obj
}

// Value returns a value of any type, nested at most depth levels.
func (s Source) Value(depth int) any {
	switch n := s.IntN(8); {
	case n < 2 && depth > 0:
		return s.Object(depth - 1)
	case n < 3 && depth > 0:
		list := make([]any, s.IntN(4))
		for i := range list {
			list[i] = s.Value(depth - 1)
		}
		return list
	case n < 5:
		return s.Text()
	case n < 6:
		return Pick(s, 0, -1, 1<<53+1, math.MaxInt64, math.MinInt64, s.Int64())
	case n < 7:
		return Pick(s, 1, 0.1, -2.5, 1e-7, 1e6, 1e20, 1e21, math.MaxFloat64, math.SmallestNonzeroFloat64, s.NormFloat64())
	}
	return Pick[any](s, true, false, nil)
}
