package crypt

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
)

const (
	ones = "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="
	twos = "AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI="
)

func filled(b byte) *secret { return (*secret)(bytes.Repeat([]byte{b}, keySize)) }

func saved(t *testing.T, text string) keyFile {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return keyFile(path)
}

func TestKeyFile_ReadsAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		ones + "\n" + twos,
		"\ufeff# new\r\n\r\n  " + ones + "\t\r\n" + twos + " # old\r\n",
		"\xff\xfe" + strings.Join(strings.Split(ones+"\r\n"+twos, ""), "\x00") + "\x00",
	} {
		if keys, err := saved(t, text).read(); err != nil || !reflect.DeepEqual(keys, []*secret{filled(1), filled(2)}) {
			t.Errorf("%q gave %v, %v", text, keys, err)
		}
	}
}

func TestKeyFile_IsNeitherQuotedNorReplacedWhenUnreadable(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "holds no key",
		"# " + ones:                   "holds no key",
		"\n" + ones[:40]:              "line 2 is not 32 bytes in base64",
		ones + twos:                   "line 1 is not",
		"\x00\x01":                    "not UTF-8",
		strings.Repeat(ones+"\n", 17): "more than 16 keys",
	} {
		file := saved(t, text)
		_, err := file.ensure()
		says(t, err, string(file), want)
		if after, _ := os.ReadFile(string(file)); string(after) != text || strings.Contains(err.Error(), ones[:8]) {
			t.Errorf("%q became %q, with the error %v", text, after, err)
		}
	}
}

func TestKeyFile_IsMadeOnceAndPrivate(t *testing.T) {
	file := keyFile(filepath.Join(t.TempDir(), "key"))
	var made [8][]*secret
	var all sync.WaitGroup
	for i := range made {
		all.Go(func() { made[i], _ = file.ensure() })
	}
	all.Wait()
	for _, keys := range made {
		if len(keys) != 1 || *keys[0] != *made[0][0] {
			t.Fatal("those who started at once have different keys")
		}
	}
	if info, err := os.Stat(string(file)); err != nil || info.Mode() != 0o600 {
		t.Errorf("Stat = %v, %v", info, err)
	}
}

func TestKeyFile_IsNotMadeInPlaceOfADiskThatIsAway(t *testing.T) {
	dir := t.TempDir()
	away, link := filepath.Join(dir, "usb", "key"), filepath.Join(dir, "link")
	check(t, os.Symlink(away, link))
	for _, path := range []string{away, link} {
		_, err := keyFile(path).ensure()
		says(t, err, path)
	}
	check(t, os.Mkdir(filepath.Dir(away), 0o700))
	check(t, os.WriteFile(away, []byte(ones), 0o600))
	check(t, keyFile(link).replace([]*secret{filled(2)}))
	if keys, err := keyFile(away).read(); err != nil || *keys[0] != *filled(2) {
		t.Errorf("behind the link: %v, %v", keys, err)
	}
}

func FuzzKeyFile_Parse(f *testing.F) {
	for _, seed := range []string{"", "#", ones, fileHeading + ones + "\n" + twos + " # old\n", ones[:43], ones + twos, " \n\t" + twos} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		keys, err := parseKeys(text)
		if err != nil {
			return
		}
		if len(keys) == 0 || len(keys) > maxFileKeys || len(text) < len(keys)*base64.StdEncoding.EncodedLen(keySize) {
			t.Fatalf("%q gave %d keys", text, len(keys))
		}
		if again, err := parseKeys(formatKeys(keys)); err != nil || !reflect.DeepEqual(again, keys) {
			t.Fatalf("%q does not survive being written: %v", text, err)
		}
	})
}
