package object_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
)

type parser func([]byte) (map[string]any, []string, error)

// savedForms returns text as various editors save it.
func savedForms(t *testing.T, text string) map[string]string {
	t.Helper()
	forms := map[string]string{
		"clean": text, "BOM": "\uFEFF" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "blank lines": "\n \n" + text + "\n\n",
	}
	for name, order := range map[string]unicode.Endianness{"UTF-16LE": unicode.LittleEndian, "UTF-16BE": unicode.BigEndian} {
		var err error
		if forms[name], err = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text); err != nil {
			t.Fatal(err)
		}
	}
	return forms
}

func TestParse_ReadsFilesAsPeopleSaveThem(t *testing.T) {
	const asJSON = `{"max": 9223372036854775807, "min": -9223372036854775808,` + "\n" + `"odd": 9007199254740993, "text": "é\n"}`
	want := map[string]any{"max": int64(math.MaxInt64), "min": int64(math.MinInt64), "odd": int64(1<<53 + 1), "text": "é\n"}
	for format, tc := range map[string]struct {
		parse parser
		text  string
	}{
		"JSON":         {object.ParseJSON, asJSON},
		"JSON as YAML": {object.ParseYAML, asJSON},
		"flow YAML":    {object.ParseYAML, `{max: 9223372036854775807, min: -9223372036854775808, odd: 9007199254740993, text: "é\n"}`},
		"YAML":         {object.ParseYAML, "---\nmax: 9223372036854775807\nmin: -9223372036854775808\nodd: 9007199254740993\ntext: |\n  é\n"},
	} {
		for form, text := range savedForms(t, tc.text) {
			got, complaints, err := tc.parse([]byte(text))
			if diff := cmp.Diff(want, got); err != nil || complaints != nil || diff != "" {
				t.Errorf("%s, %s: complaints %q, error %v\n%s", format, form, complaints, err, diff)
			}
		}
	}
}

func TestParse_KeepsTheLastOfADuplicateAndComplains(t *testing.T) {
	for text, parse := range map[string]parser{`{"port":1,"port":2}`: object.ParseJSON, "port: 1\nport: 2": object.ParseYAML} {
		got, complaints, err := parse([]byte(text))
		if err != nil || got["port"] != int64(2) || len(complaints) != 1 || !strings.Contains(complaints[0], `"port"`) {
			t.Errorf("%q gave %v, complaints %q, error %v", text, got, complaints, err)
		}
	}
}

func TestParse_NamesWhatIsWrong(t *testing.T) {
	for name, tc := range map[string]struct {
		parse      parser
		text, want string
	}{
		"empty JSON":      {object.ParseJSON, "", "unexpected end"},
		"cut short":       {object.ParseJSON, "{\n\"a\":", "line 2"},
		"a stray comma":   {object.ParseJSON, "{\n\"a\": 1,\n}", "line 3"},
		"two objects":     {object.ParseJSON, "{}{}", "after top-level value"},
		"null":            {object.ParseJSON, "null", "want an object"},
		"a list":          {object.ParseJSON, "[{}]", "want an object"},
		"a huge number":   {object.ParseJSON, `{"a":1e999}`, "1e999"},
		"empty YAML":      {object.ParseYAML, "# nothing\n", "want an object"},
		"a tab":           {object.ParseYAML, "a:\n\tb: 1", "line 2"},
		"Latin-1":         {object.ParseYAML, "a: 1\nb: caf\xe9", "line 2 is not UTF-8"},
		"not a number":    {object.ParseYAML, "a: .nan", "NaN"},
		"an alias's loop": {object.ParseYAML, "a: &a [*a]", "contains itself"},
	} {
		if _, _, err := tc.parse([]byte(tc.text)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: error %v, want one with %q", name, err, tc.want)
		}
	}
}

func TestParse_BoundsDepth(t *testing.T) {
	for depth, want := range map[int]error{object.MaxDepth: nil, object.MaxDepth + 1: object.ErrTooDeep} {
		lists := strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1)
		for _, text := range []string{nested(depth), `{"a":` + lists + "}"} {
			if _, _, err := object.ParseJSON([]byte(text)); !errors.Is(err, want) {
				t.Errorf("JSON of %d levels: %v, want %v", depth, err, want)
			}
		}
		for _, text := range []string{nested(depth), "a: " + lists, "a:\n" + strings.Repeat("- ", depth-1) + "x"} {
			if _, _, err := object.ParseYAML([]byte(text)); !errors.Is(err, want) {
				t.Errorf("YAML of %d levels: %v, want %v", depth, err, want)
			}
		}
	}
	if err := object.CheckDepth([]byte(`["\"` + strings.Repeat("[", 1000) + `"]`)); err != nil {
		t.Errorf("brackets in a string: %v", err)
	}
	if err := object.CheckDepth([]byte(`["\\",` + strings.Repeat("[", 1000))); !errors.Is(err, object.ErrTooDeep) {
		t.Errorf("brackets after a string that ends in a backslash: %v, want ErrTooDeep", err)
	}
}

func TestParseYAML_BoundsWhatAliasesExpandTo(t *testing.T) {
	anchor := "a: &a " + strings.Repeat("x", object.MaxBytes/100) + "\n"
	for copies, want := range map[int]error{2: nil, 100: object.ErrTooLarge} {
		if _, _, err := object.ParseYAML([]byte(anchor + "b:\n" + strings.Repeat("- *a\n", copies))); !errors.Is(err, want) {
			t.Errorf("%d copies: %v, want %v", copies, err, want)
		}
	}
}

func TestParseYAML_ReadsJSONAsTheYAMLParserDoes(t *testing.T) {
	for seed := range uint64(seeds / 4) {
		// YAML has no way to write DEL as it is.
		text := []byte(strings.ReplaceAll(string(marshal(t, objecttest.New(seed).Object(3))), "\x7f", `\u007f`))
		converted, err := yaml.YAMLToJSON(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, _, err := object.ParseYAML(text); err != nil || !object.Equal(got, parse(t, string(converted))) {
			t.Fatalf("ParseYAML(%s) = %v, %v; want %s", text, got, err, converted)
		}
	}
}

func TestParseYAML_ComplainsOfASecondDocument(t *testing.T) {
	for text, want := range map[string]int{"# a\n---\na: 1\n---\n# b\n": 0, "a: |\n  x\n  ---\n": 0, "a: 1\n---\nb: 2\n": 1, "a: 1\n---\n[": 1} {
		if _, complaints, err := object.ParseYAML([]byte(text)); err != nil || len(complaints) != want {
			t.Errorf("%q gave %q, %v; want %d complaints", text, complaints, err, want)
		}
	}
}
