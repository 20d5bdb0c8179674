package textfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/installers/textfile"
)

func TestReadYAML_CleansTheTextOrNamesTheLine(t *testing.T) {
	for content, want := range map[string]string{
		"\xef\xbb\xbfa: 1\r\n":      `"a: 1\n" <nil>`,
		"{\n\t\"a\": 1\n}":          `<nil>`,
		`["\/\ud83d\ude00\\/"]`:     `[\"/😀\\\\/\"]" <nil>`,
		"{}\n\n {\n}\n":             `"{}\n\n---  {\n}\n" <nil>`,
		"a:\u00a01\nb: 2":           "line 1: it has a no-break space",
		"```yaml\na: 1":             "line 1: ``` is Markdown",
		"{\n// a note\n\"a\": 1}":   "line 2: a comment starts with #",
		"// a note\n{\n\"a\": 1}":   "line 1: a comment starts with #",
		"a:1\nb: 2\n":               "; put a space after the colon on line 1",
		"a: 1\nb:2\nc: 3\n":         "; put a space after the colon on line 2",
		"a: 1\nb: ::\n":             "; put the value in quotes",
		"a: [::]\n":                 "; put the value in quotes",
		"a: *\n":                    "; put the value in quotes",
		"a: 1\n b: 2\n":             "; indent it no further than the line before",
		"a: b: c\n":                 "typed.yaml: line 1: mapping values are not allowed",
		"a: 1\r\n\r\nb:\r\n\t- c\n": "typed.yaml: line 4: found character that cannot start any token; indent with spaces",
	} {
		path := filepath.Join(t.TempDir(), "typed.yaml")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		text, err := textfile.ReadYAML(path)
		if got := fmt.Sprintf("%q %v", text, err); !strings.Contains(got, want) {
			t.Errorf("ReadYAML(%q) = %s, want %s", content, got, want)
		}
	}
}

func TestReadYAMLFrom_NamesTheStream(t *testing.T) {
	if text, err := textfile.ReadYAMLFrom(strings.NewReader("\xef\xbb\xbfa: 1\r\n"), "the pipe"); err != nil || string(text) != "a: 1\n" {
		t.Errorf("ReadYAMLFrom = %q, %v", text, err)
	}
	if _, err := textfile.ReadYAMLFrom(strings.NewReader("a: 1\nb: c: d"), "the pipe"); !strings.Contains(fmt.Sprint(err), "read the pipe: line 2") {
		t.Errorf("error = %v, want the name and the line", err)
	}
}
