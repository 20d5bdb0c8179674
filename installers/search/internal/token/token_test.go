package token

import (
	"encoding/base64"
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func encoded(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

func TestVersion_HasTheDocumentedForm(t *testing.T) {
	for want, v := range map[string]Version{`{"a":"7","b":"12"}`: {"b": "12", "a": "7"}, `{}`: nil} {
		if got := v.String(); got != encoded(want) {
			t.Errorf("%#v = %s, want the encoding of %s", v, got, want)
		}
	}
}

func TestContinue_HasTheDocumentedForm(t *testing.T) {
	v := Version{"a": "7"}
	for want, c := range map[string]Continue{
		`{"rv":"` + v.String() + `","cluster":"a"}`:                {Version: v, Member: "a"},
		`{"rv":"` + v.String() + `","cluster":"a","continue":"x"}`: {Version: v, Member: "a", Inner: "x"},
	} {
		if got := c.String(); got != encoded(want) {
			t.Errorf("%#v = %s, want the encoding of %s", c, got, want)
		}
	}
}

func TestParse_RefusesWhatNoReplyHeld(t *testing.T) {
	rv := Version{"a": "7"}.String()
	for name, text := range map[string]string{
		"nothing":                      "",
		"not base64":                   "a b!",
		"padded":                       base64.URLEncoding.EncodeToString([]byte(`{"a":"77"}`)),
		"not JSON":                     encoded("a=7"),
		"null":                         encoded("null"),
		"a list":                       encoded(`["7"]`),
		"a number for a version":       encoded(`{"a":7}`),
		"null for a version":           encoded(`{"a":null}`),
		"no name":                      encoded(`{"":"7"}`),
		"text after it":                encoded(`{"a":"7"}{}`),
		"a version that is not nested": encoded(`{"rv":{"a":"7"},"cluster":"a"}`),
	} {
		if _, err := ParseVersion(text); !apierrors.IsBadRequest(err) {
			t.Errorf("ParseVersion of %s = %v, want a 400", name, err)
		}
		if _, err := ParseContinue(text); !apierrors.IsBadRequest(err) {
			t.Errorf("ParseContinue of %s = %v, want a 400", name, err)
		}
	}
	for name, text := range map[string]string{
		"a version":               rv,
		"no version":              encoded(`{"cluster":"a"}`),
		"a bad version":           encoded(`{"rv":"7","cluster":"a"}`),
		"no member":               encoded(`{"rv":"` + rv + `"}`),
		"a member without one":    encoded(`{"rv":"` + rv + `","cluster":"b"}`),
		"a field of some other's": encoded(`{"rv":"` + rv + `","cluster":"a","after":"x"}`),
	} {
		if _, err := ParseContinue(text); !apierrors.IsBadRequest(err) {
			t.Errorf("ParseContinue of %s = %v, want a 400", name, err)
		}
	}
}

func randomText(r *rand.Rand, least int) string {
	letters := []rune("ab0189-./\"\\<&\x00\n é世")
	text := make([]rune, least+r.IntN(8))
	for i := range text {
		text[i] = letters[r.IntN(len(letters))]
	}
	return string(text)
}

func TestTokens_SurviveTheRoundTripAndAnyDamage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	for range 2000 {
		want := Continue{Version: Version{}, Inner: randomText(r, 0)}
		for range 1 + r.IntN(5) {
			want.Member = randomText(r, 1)
			want.Version[want.Member] = randomText(r, 0)
		}
		if got, err := ParseContinue(want.String()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%#v came back as %#v, %v", want, got, err)
		}
		for _, text := range []string{want.String(), want.Version.String()} {
			damaged := []byte(text)
			damaged[r.IntN(len(damaged))] = byte(r.IntN(128))
			checkStable(t, string(damaged))
			checkStable(t, text[:r.IntN(len(text))])
		}
	}
}

func FuzzParse(f *testing.F) {
	v := Version{"a": "7", "b/default": ""}
	f.Add(v.String())
	f.Add(Continue{Version: v, Member: "a", Inner: "x"}.String())
	f.Fuzz(checkStable)
}

// checkStable demands that text is either refused with a 400, or means the same
// once it has been written again.
func checkStable(t *testing.T, text string) {
	if v, err := ParseVersion(text); err == nil {
		if again, err := ParseVersion(v.String()); err != nil || !maps.Equal(again, v) {
			t.Fatalf("version %q is %#v, and then %#v, %v", text, v, again, err)
		}
	} else if !apierrors.IsBadRequest(err) {
		t.Fatalf("ParseVersion(%q) = %v, want a 400", text, err)
	}
	if c, err := ParseContinue(text); err == nil {
		if again, err := ParseContinue(c.String()); err != nil || !reflect.DeepEqual(again, c) {
			t.Fatalf("token %q is %#v, and then %#v, %v", text, c, again, err)
		}
	} else if !apierrors.IsBadRequest(err) {
		t.Fatalf("ParseContinue(%q) = %v, want a 400", text, err)
	}
}
