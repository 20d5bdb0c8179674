package authn

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/outrigger-project/outrigger/internal/textfile"
)

func TestTokenFile_KeepsItsTokensWhileItIsBad(t *testing.T) {
	var log strings.Builder
	f := &tokenFile{path: filepath.Join(t.TempDir(), "tokens.csv"), log: slog.New(slog.NewTextHandler(&log, nil))}
	for _, step := range []struct{ content, owner, logged string }{
		{"s3cret,ann,1", "ann", "read again"},
		{"# a comment\r\ns3cret, ann, 1\r\n", "ann", ""},
		{"s3cret,bob", "ann", "line 1 has fewer"},
		{"s3cret,bob", "ann", ""},
		{"absent", "ann", "no such file"},
		{"absent", "ann", ""},
		{"s3cret,ann,1", "ann", "read again"},
		{"s3cret,bob,2", "bob", "read again"},
		{"other,bob,2", "", "read again"},
	} {
		if err := os.WriteFile(f.path, []byte(step.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if step.content == "absent" {
			os.Remove(f.path)
		}
		log.Reset()
		f.reload()
		name := ""
		if user := f.owner(t.Context(), "s3cret"); user != nil {
			name = user.Name
		}
		if text := log.String(); name != step.owner || !strings.Contains(text, step.logged) || step.logged == "" && text != "" || strings.Contains(text, "s3cret") {
			t.Errorf("after %q the token is %q's, and the log %q; want %q and %q", step.content, name, text, step.owner, step.logged)
		}
	}
}

func FuzzTokenFile(f *testing.F) {
	for _, seed := range []string{
		"s3cret,ann,1,\"ops,dev\"\nother,bob,2\n", "\ufefftoken,user,uid\r\n a , b ,, \"c , d,\"\r\n", "\xff\xfea\x00,\x00b\x00,\x00",
		"a;b;c", "a,b,c,“d”", "a,b,c\na,d,e", "# a,b,c\n,,,", "a,\"b\nc\",d",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := textfile.Clean(data)
		if err != nil {
			return
		}
		tokens, err := parseTokens(string(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Fatalf("the error %q names no line", err)
			}
			return
		}
		for _, user := range tokens {
			for _, name := range append([]string{user.Name}, user.Groups...) {
				if name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
					t.Fatalf("the name %q was accepted", name)
				}
			}
		}
		saved, err := textfile.Clean([]byte("\ufeff\r\n " + strings.ReplaceAll(string(text), "\n", " \r\n\r\n\t")))
		if err != nil {
			t.Fatal(err)
		}
		if again, err := parseTokens(string(saved)); err != nil || !reflect.DeepEqual(again, tokens) {
			t.Fatalf("saved as %q, the file reads differently (%v)", saved, err)
		}
	})
}
