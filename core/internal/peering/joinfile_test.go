package peering

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func sampleFile() (*joinFile, string) {
	f := &joinFile{name: "shed-2", address: netip.MustParseAddrPort("[2001:db8::1]:6443"), key: newCredential(1).key, token: "ABCDEFGHIJKLMNOPQRSTUVW234"}
	return f, string(f.text("a"))
}

func readText(t *testing.T, text string) (*joinFile, error) {
	path := filepath.Join(t.TempDir(), "shed.join")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readJoinFile(path)
}

func TestJoinFile_ReadsTheSameHoweverItWasCopied(t *testing.T) {
	want, clean := sampleFile()
	for name, text := range map[string]string{
		"clean":             clean,
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":            must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"no last line end":  strings.TrimSpace(clean),
		"spaces and blanks": "\n\t" + strings.NewReplacer("\n", "  \n\n   ", ": ", " :\u00a0").Replace(clean),
		"invisible marks":   strings.ReplaceAll(clean, "ABC", "A\u200bB\u00adC"),
		"quotes":            strings.ReplaceAll(clean, "shed-2", "“shed-2”"),
		"lower case":        strings.ToLower(clean),
		"a note":            strings.ReplaceAll(clean, "shed-2", "shed-2 # by the gate"),
	} {
		if got, err := readText(t, text); err != nil || *got != *want {
			t.Errorf("%s: read %+v, %v; want %+v", name, got, err, want)
		}
	}
}

func TestJoinFile_NamesTheLineAndKeepsTheTokenSecret(t *testing.T) {
	f, clean := sampleFile()
	for want, text := range map[string]string{
		"it has no name":                       "",
		"it has no token":                      strings.Split(clean, "token")[0],
		"line 6: the token is cut short":       clean[:len(clean)-5],
		"line 5: a key has 52 letters":         strings.Replace(clean, f.key.String(), f.key.String()[:48], 1),
		`line 4: "shed:6443" is not a server`:  strings.Replace(clean, "[2001:db8::1]", "shed", 1),
		`line 4: "0.0.0.0:6443" is not a serv`: strings.Replace(clean, "[2001:db8::1]", "0.0.0.0", 1),
		`line 3: "Shed-2" cannot name`:         strings.Replace(clean, "shed-2", "Shed-2", 1),
		"line 6: it does not start with":       strings.Replace(clean, "token: ", "", 1),
		"line 9: there is a second name":       clean + clean,
		"line 3: the lines have run together":  strings.Replace(clean, "shed-2\n", "shed-2 ", 1),
		"line 1: the lines have run together":  strings.ReplaceAll(clean, "\n", " "),
	} {
		_, err := readText(t, text)
		if err == nil || !strings.Contains(err.Error(), "shed.join: "+want) || strings.Contains(err.Error(), f.token[:8]) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}
