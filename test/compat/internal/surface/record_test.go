package surface

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// change is a step from one release to the next, and what a check must say of it.
type change struct {
	before, after string
	// breaks is part of the message about a break. Without it, the change must be allowed.
	breaks string
}

// try records the facts before each change, and checks those after it.
func try(t *testing.T, describe func(*testing.T, string) Facts, changes map[string]change) {
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "record.txt")
			if err := describe(t, c.before).Extend(path); err != nil {
				t.Fatal(err)
			}
			err := describe(t, c.after).Extend(path)
			if (err == nil) != (c.breaks == "") || err != nil && !strings.Contains(err.Error(), c.breaks) {
				t.Errorf("Extend = %v, want %q", err, c.breaks)
			}
		})
	}
}

func facts(lines ...string) Facts {
	f := Facts{}
	for _, line := range lines {
		f[line] = true
	}
	return f
}

func TestRecord_OnlyGrows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.txt")
	fails := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	holds := func(err error, want string) {
		t.Helper()
		if got, _ := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("the record is %q after the error %v, want %q", got, err, want)
		}
	}

	first := facts("a.b: int", "a: struct")
	fails(first.Check(path), "run `make api`")
	holds(first.Extend(path), "a: struct\na.b: int\n")

	grown := facts("a.b: int", "a: struct", "a.a: bool")
	grown["a.a: implied"] = false
	fails(grown.Check(path), "run `make api`:\n\ta.a: bool")
	const whole = "a: struct\na.a: bool\na.b: int\n"
	holds(grown.Extend(path), whole)
	holds(grown.Check(path), whole)

	broken := facts("a.b: string", "a: struct")
	const explanation = "\tno longer  a.a: bool\n\tno longer  a.b: int\n\t  but now  a.b: string\n"
	fails(broken.Check(path), explanation)
	fails(broken.Extend(path), explanation)
	holds(nil, whole)
}
