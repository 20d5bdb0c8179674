package template

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	letters     = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits      = "0123456789"
	punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
)

// generate replaces each [CLASSES]{N} of pattern with N random characters. What
// nearly has that form is an error, since it would be a password that all know.
func (f *filler) generate(pattern string) (string, error) {
	var out []byte
	for {
		head, tail, found := strings.Cut(pattern, "]{")
		if !found {
			return string(out) + pattern, nil
		}
		open := strings.LastIndexByte(head, '[')
		count, rest, closed := strings.Cut(tail, "}")
		n, err := strconv.ParseUint(count, 10, 8)
		if open < 0 || !closed || err != nil || n == 0 {
			return "", errors.New("write random characters as [CLASSES]{N}, with N from 1 to 255")
		}
		alphabet, err := alphabetOf(head[open+1:])
		if err == nil {
			err = f.spend(int(n))
		}
		if err != nil {
			return "", err
		}
		out, pattern = appendRandom(append(out, head[:open]...), alphabet, int(n)), rest
	}
}

// alphabetOf returns each character of classes once, so that all are as likely.
func alphabetOf(classes string) ([]byte, error) {
	if classes == "" || strings.ContainsFunc(classes, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("the brackets must hold printable ASCII characters, such as [a-z0-9]")
	}
	var has ['~' + 1]bool
	for classes != "" {
		members, rest, err := cutClass(classes)
		if err != nil {
			return nil, err
		}
		for _, c := range members {
			has[c] = true
		}
		classes = rest
	}
	var alphabet []byte
	for c := range byte(len(has)) {
		if has[c] {
			alphabet = append(alphabet, c)
		}
	}
	return alphabet, nil
}

// cutClass returns the members of the first class: an escape, a range or a character.
func cutClass(s string) (members []byte, rest string, err error) {
	switch {
	case s[0] == '\\':
		escape := s[:min(2, len(s))]
		i := slices.Index([]string{`\w`, `\d`, `\a`, `\A`}, escape)
		if i < 0 {
			return nil, "", fmt.Errorf(`%s is no class; use \w, \d, \a or \A`, escape)
		}
		return []byte([]string{letters + digits + "_", digits, letters + digits, punctuation}[i]), s[2:], nil
	case len(s) < 3 || s[1] != '-':
		return []byte(s[:1]), s[1:], nil
	case s[0] > s[2]:
		return nil, "", fmt.Errorf("the range %s is reversed", s[:3])
	}
	for c := s[0]; c <= s[2]; c++ {
		members = append(members, c)
	}
	return members, s[3:], nil
}

func appendRandom(dst, alphabet []byte, n int) []byte {
	fair := 256 - 256%len(alphabet) // bytes from here on would favour the first characters
	random := make([]byte, n)
	for want := len(dst) + n; len(dst) < want; {
		_, _ = rand.Read(random) // it never fails
		for _, b := range random[:want-len(dst)] {
			if int(b) < fair {
				dst = append(dst, alphabet[int(b)%len(alphabet)])
			}
		}
	}
	return dst
}
