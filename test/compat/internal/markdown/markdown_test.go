package markdown

import (
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
)

func TestParse_TellsCodeFromProse(t *testing.T) {
	got := Parse(strings.ReplaceAll(`# The file’s 'format'

See [one](a.md#b), and 'f[0](x)', or 'two
lines'.

'''sh
# no heading, [no](link)
run \
--on
'''

## [Limits](c.md)
## Limits
`, "'", "`"))
	want := Page{
		Code:    []string{"# no heading, [no](link)", "run --on", "format", "f[0](x)", "two lines"},
		Links:   []string{"a.md#b", "c.md"},
		Anchors: []string{"the-files-format", "limits", "limits-1"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("Parse = %q, want %q", got, want)
	}
}

func TestFollow_FindsWhatIsMissing(t *testing.T) {
	files := fstest.MapFS{"README.md": {Data: []byte("# Start here")}, "docs/a.md": {Data: []byte("## Own")}, "src/main.go": {}}
	for link, want := range map[string]string{
		"../README.md#start-here": "", "#own": "", "../src": "", "https://example.com/gone#x": "",
		"README.md":        "there is no docs/README.md",
		"../README.md#own": "README.md has no such heading",
		"#start-here":      "docs/a.md has no such heading",
	} {
		if err := Follow(files, "docs/a.md", link); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("Follow(%s) = %v, want %q", link, err, want)
		}
	}
}
