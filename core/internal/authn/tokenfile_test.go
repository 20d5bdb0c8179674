package authn_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/authn"
)

func tokenFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokens.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// owner describes whom a token stands for, or says why it is refused.
func owner(t *testing.T, a *authn.Authenticator, token string, audiences ...string) string {
	user, matched, err := a.Token(t.Context(), token, audiences)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s/%s in %v for %v", user.Name, user.UID, user.Groups, matched)
}

func TestTokenFile_ReadsTheSameHoweverItWasSaved(t *testing.T) {
	const ann, bob = `s3cret,Änn Lee,1,"ops,dev"`, `other,bob,`
	for name, content := range map[string]string{
		"plain":                    ann + "\n" + bob + "\n",
		"no last line end":         ann + "\n" + bob,
		"a mark and CRLF":          "\ufeff" + ann + "\r\n" + bob + "\r\n",
		"comments and empty lines": "# who's \"who\n\n" + ann + "\n \t\n,,,\n  #gone,cy,3\n" + bob,
		"spaces":                   " s3cret , Änn Lee ,\t1, \"ops , dev,\" \n" + bob + " ",
		"all quoted":               `"s3cret","Änn Lee","1","ops,dev"` + "\n" + `"other","bob","",""`,
		"padded with columns":      ann + ",,\n" + bob + ",,,",
		"a heading":                "Token,User name,UID,Groups\n" + ann + "\n" + bob,
		"a heading in other words": "Secret,Benutzer,UID,Gruppen\n" + ann + "\n" + bob,
		"a heading with an owner":  "token,owner,uid,roles\n" + ann + "\n" + bob,
		"another heading":          "token,name,id\n" + ann + "\n" + bob,
	} {
		t.Run(name, func(t *testing.T) {
			a := must(authn.New(authn.Config{TokenFile: tokenFile(t, content), Audience: "api"}))
			for token, want := range map[string]string{
				"s3cret": "Änn Lee/1 in [ops dev system:authenticated] for [api]",
				"other":  "bob/ in [system:authenticated] for [api]",
				"S3CRET": unknown, "s3cre": unknown, "": unknown, "Token": unknown, "token": unknown, "#gone": unknown,
			} {
				if got := owner(t, a, token); got != want {
					t.Errorf("token %q: %s, want %s", token, got, want)
				}
			}
		})
	}
}

func TestTokenFile_NamesTheLineAndTheRemedyButNoToken(t *testing.T) {
	for line, want := range map[string]string{
		"s3cret,ann":                   "fewer than three columns",
		"s3cret;ann;1":                 "commas between them",
		"s3cret\tann\t1":               "commas between them",
		`s3cret;ann;1;"a,b"`:           "a separator that is not a comma",
		"s3cret;ann;1;a,b,c":           "a separator that is not a comma",
		`s3cret,ann,1,"ops`:            "missing quote",
		"s3cret,ann,1,ops,dev":         "need quotes",
		"s3cret,ann,1,“ops”":           "straight double quotes",
		"s3cret,ann,1,'ops'":           "straight double quotes",
		"'s3cret',ann,1":               "straight double quotes",
		"ann,s3cret0e5ab3d94c27a8e0,1": "user first",
		"s3cret,ann,1,ops # boss":      "a line of its own",
		"user,token,uid":               "another order",
		"user,uid,groups":              "another order",
		"row,token,user,uid":           "another order",
		",s3cret,1":                    "lacks its token",
		"s3cret,,1":                    "its user",
		"s3cret x,ann,1":               "a space",
		"s3cret\u200b,ann,1":           "outside ASCII",
		"s3cret,ann\u200b,1":           "invisible character",
		"first-s3cret,ann,1":           "repeats the token of line 1",
		"s3cret,J\xfcrgen,1,ab":        "save the file as UTF-8",
	} {
		path := tokenFile(t, "first-s3cret,admin,0\r\n\r\n"+line+"\r\n")
		_, err := authn.New(authn.Config{TokenFile: path})
		if err == nil {
			t.Errorf("%q was accepted", line)
			continue
		}
		text := err.Error()
		if !strings.Contains(text, path+": line 3 ") || !strings.Contains(text, want) || !strings.Contains(text, "; ") || strings.Contains(text, "s3cret") || strings.Contains(text, "\n") {
			t.Errorf("%q: %s; want one line with the file, line 3, %q, a remedy and no token", line, text, want)
		}
	}
}

func TestTokenFile_WarnsIfItHoldsNoToken(t *testing.T) {
	for content, want := range map[string]bool{"": true, "token,user,uid\n": true, "token,user,1\n": false} {
		var log strings.Builder
		must(authn.New(authn.Config{TokenFile: tokenFile(t, content), Log: slog.New(slog.NewTextHandler(&log, nil))}))
		if strings.Contains(log.String(), "holds no token") != want {
			t.Errorf("%q: log = %q, want a warning to be %t", content, &log, want)
		}
	}
}

func TestTokenFile_MustBeReadable(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent.csv")} {
		if _, err := authn.New(authn.Config{TokenFile: path}); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "give the path") {
			t.Errorf("New = %v, want an error with %s and a remedy", err, path)
		}
	}
}

func TestTokenFile_IsReadOnceFromAPipe(t *testing.T) {
	pipe, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	fmt.Fprintln(writer, "s3cret,ann,1")
	writer.Close()
	a := must(authn.New(authn.Config{TokenFile: fmt.Sprint("/dev/fd/", pipe.Fd())}))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if err := a.Run(ctx); err != nil || owner(t, a, "s3cret") == unknown {
		t.Errorf("after Run (%v) the token is gone", err)
	}
}
