package wire

import "testing"

// Every suite leans on Match, so it must be able to say no.
func TestMatch_TellsObjectsApart(t *testing.T) {
	obj := Fields(`s: text, i: 9007199254740993, m: {k: v}, l: [{a: 1}, {a: 2}]`)
	for pattern, want := range map[string]bool{
		``:                    true,
		`s: text`:             true,
		`s: tex`:              false,
		`s: "~^te"`:           true,
		`s: "~^ex"`:           false,
		`s: {}`:               false,
		`i: 9007199254740993`: true,
		`i: 9007199254740992`: false,
		`i: "~."`:             false,
		`absent: null`:        true,
		`absent: {}`:          false,
		`m: null`:             false,
		`m: {k: other}`:       false,
		`l: [{a: 1}, {}]`:     true,
		`l: [{a: 2}, {a: 1}]`: false,
		`l: [{a: 1}]`:         false,
		`l: [..., {a: 2}]`:    true,
		`l: [..., {a: 3}]`:    false,
	} {
		if err := Match(obj, pattern); (err == nil) != want {
			t.Errorf("Match(%q) = %v, want a match: %t", pattern, err, want)
		}
	}
}
