package object_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
)

func TestEqual_AgreesWithComparingJSON(t *testing.T) {
	for seed := range uint64(seeds) {
		s := objecttest.New(seed)
		a, b := s.Value(2), s.Value(2)
		if got, want := object.Equal(a, b), bytes.Equal(marshal(t, a), marshal(t, b)); got != want {
			t.Fatalf("Equal(%#v, %#v) = %t", a, b, got)
		}
		obj := s.Object(3)
		if decoded := parse(t, string(marshal(t, obj))); !object.Equal(obj, decoded) || !object.Equal(decoded, obj) {
			t.Fatalf("%#v differs from itself once decoded", obj)
		}
	}
}

func TestEqual_ComparesNumbersExactly(t *testing.T) {
	for _, tc := range []struct {
		integer int64
		float   float64
		want    bool
	}{
		{1, 1, true}, {1, 1.5, false}, {1 << 53, 1 << 53, true}, {1<<53 + 1, 1 << 53, false},
		{math.MinInt64, -1 << 63, true}, {math.MaxInt64, 1 << 63, false},
	} {
		if object.Equal(tc.integer, tc.float) != tc.want || object.Equal(tc.float, tc.integer) != tc.want {
			t.Errorf("Equal(%d, %f) is not %t both ways", tc.integer, tc.float, tc.want)
		}
	}
}

func TestEqualExcept_LeavesOutTopLevelFieldsAlone(t *testing.T) {
	a := parse(t, `{"spec":{"status":1},"status":1}`)
	for text, want := range map[string]bool{
		`{"spec":{"status":1},"status":2}`:   true,
		`{"spec":{"status":1}}`:              true,
		`{"spec":{"status":2},"status":1}`:   false,
		`{"spec":{"status":1},"extra":null}`: false,
	} {
		if b := parse(t, text); object.EqualExcept(a, b, "status") != want || object.EqualExcept(b, a, "status") != want {
			t.Errorf("against %s it is not %t both ways", text, want)
		}
	}
}
