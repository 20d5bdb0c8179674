package textfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/internal/textfile"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "typed.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRead_GivesTheSameTextFromEveryEditor(t *testing.T) {
	for name, content := range map[string]string{
		"UTF-8":                "é\nb\n",
		"with a mark and CRLF": "\xef\xbb\xbfé\r\nb\r\n",
		"with CR alone":        "é\rb\r",
		"UTF-16, little end":   "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00",
		"UTF-16, big end":      "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		if got, err := textfile.Read(save(t, content)); err != nil || string(got) != "é\nb\n" {
			t.Errorf("%s: Read = %q, %v", name, got, err)
		}
	}
}

func TestRead_NamesTheFileAndWhatIsWrong(t *testing.T) {
	huge := save(t, "")
	if err := os.Truncate(huge, 16<<20+1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		save(t, "a\r\ncaf\xe9\r\n"):         "line 2 is not UTF-8 text; save the file as UTF-8",
		save(t, "\xef\xbb\xbfa\ncaf\xe9\n"): "line 2 is not UTF-8",
		save(t, "a\x00b\x00"):               "line 1 is not UTF-8",
		huge:                                "larger than 16 MiB",
		t.TempDir():                         "is a directory",
		filepath.Join(t.TempDir(), "none"):  "no such file",
	} {
		if _, err := textfile.Read(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("Read = %v, want an error with %s and %q", err, path, want)
		}
	}
}
