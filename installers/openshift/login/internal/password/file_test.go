package password

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/encoding/unicode"
)

func hashOf(t *testing.T, password string) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	return string(hash)
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFile_ReadsTheSameHoweverItWasSaved(t *testing.T) {
	ann, zoe := hashOf(t, "one"), strings.Replace(hashOf(t, "twö"), "$2a$", "$2y$", 1)
	clean := "ann:" + ann + "\nzoë b:" + zoe + "\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"no last line end": strings.TrimSpace(clean),
		"byte order mark":  "\ufeff" + clean,
		"two files joined": "\ufeffann:" + ann + "\n\ufeffzoë b:" + zoe,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16 LE":        utf16(unicode.LittleEndian),
		"UTF-16 BE":        utf16(unicode.BigEndian),
		"blank and spaced": "\n # staff\n\t ann : " + ann + " \n \n\nzoë b:\u00a0" + zoe + "\t\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, filepath.Join(t.TempDir(), "htpasswd"), text)
			c := NewChecker(path, slog.New(slog.DiscardHandler))
			if err := errors.Join(Validate(path), c.verify("ann", "one"), c.verify("zoë b", "twö")); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFile_NamesABadLineAndQuotesNothing(t *testing.T) {
	hash := hashOf(t, "one")
	for line, want := range map[string]string{
		"hunter2":                            "not NAME:HASH",
		"bob:hunter2":                        "not hashed with bcrypt",
		"bob:":                               "not hashed with bcrypt",
		"bob:$apr1$hunter2$abcdefgh":         "not hashed with bcrypt",
		"bob:{SHA}hunter2=":                  "not hashed with bcrypt",
		"system:admin:" + hash:               "not hashed with bcrypt",
		"bob:" + hash[:59]:                   "damaged",
		"bob:" + hash + " # hunter2":         "damaged",
		"bob:" + hash[:30] + "!" + hash[31:]: "damaged",
		"bob:$2y$+4" + hash[6:]:              "damaged",
		"bob:$2y$31" + hash[6:]:              "cost is not from 4 to 14",
		"bob:$2y$03" + hash[6:]:              "cost is not from 4 to 14",
		":" + hash:                           "may not be empty",
		"~:" + hash:                          `may not be "~"`,
		"a/b:" + hash:                        "may not contain '/'",
		"b\u200bob:" + hash:                  "invisible",
		"ann:" + hashOf(t, "hunter2"):        "on line 1 too",
	} {
		path := save(t, filepath.Join(t.TempDir(), "htpasswd"), "ann:"+hash+"\n\n"+line+"\n")
		err := Validate(path)
		if err == nil || !strings.Contains(err.Error(), path+", line 3: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Validate with %q = %v, want line 3 and %q", line, err, want)
		}
	}
}

func TestFile_AChangeIsInForceAtOnce(t *testing.T) {
	var log bytes.Buffer
	one, two := hashOf(t, "one"), hashOf(t, "two")
	path := save(t, filepath.Join(t.TempDir(), "htpasswd"), "ann:"+one+"\nnil:"+hashOf(t, ""))
	c := NewChecker(path, slog.New(slog.NewTextHandler(&log, nil)))
	expect := func(name, password string, want error) {
		t.Helper()
		if err := c.verify(name, password); !errors.Is(err, want) {
			t.Errorf("check %s with %q = %v, want %v", name, password, err, want)
		}
	}
	expect("ann", "one", nil)
	expect("nil", "", ErrWrong)

	save(t, path, "ann:"+two)
	expect("ann", "one", ErrWrong)
	expect("ann", "two", nil)
	expect("bob", "two", ErrWrong) // although it fits the decoy

	save(t, path, "oops\nbob:"+one+"\neve:"+one+"\neve:"+two)
	expect("ann", "two", ErrWrong) // a bad line must not keep a removed user in
	expect("bob", "one", nil)
	expect("eve", "one", ErrWrong)
	expect("eve", "two", ErrWrong)
	if count := strings.Count(log.String(), "line 1: "); count != 1 {
		t.Errorf("the bad line was logged %d times, want once:\n%s", count, &log)
	}

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect("bob", "one", ErrUnavailable)
	save(t, path, "")
	expect("bob", "one", ErrWrong)
}
