package object

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// scan reads a JSON object several times faster than the library, which passes over
// it twice. It declines what the library would refuse or complain of, and so leaves
// the wording to that.
func scan(data []byte) (obj map[string]any, ok bool) {
	s := scanner{data: data}
	obj, _ = s.value(1).(map[string]any)
	s.peek()
	return obj, obj != nil && !s.failed && s.at == len(data)
}

type scanner struct {
	data   []byte
	at     int
	values int
	failed bool
}

// peek skips white space, and returns the next byte, or zero at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) skip(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }

func (s *scanner) value(depth int) any {
	s.values++
	switch c := s.peek(); {
	case depth > MaxDepth || s.values > MaxValues/2: // CountJSON counts an empty map twice
		s.failed = true
		return nil
	case c == '"':
		return s.text()
	case c == '{':
		return s.object(depth)
	case c == '[':
		return s.list(depth)
	}
	return s.literal()
}

func (s *scanner) object(depth int) map[string]any {
	obj := map[string]any{}
	if s.at++; s.skip('}') {
		return obj
	}
	for fields := 1; !s.failed; fields++ {
		name := s.text()
		s.require(s.skip(':'))
		obj[name] = s.value(depth + 1)
		if s.require(len(obj) == fields); !s.skip(',') {
			break
		}
	}
	s.require(s.skip('}'))
	return obj
}

func (s *scanner) list(depth int) []any {
	if s.at++; s.skip(']') {
		return []any{}
	}
	items := make([]any, 0, 4)
	for more := true; more && !s.failed; more = s.skip(',') {
		items = append(items, s.value(depth+1))
	}
	s.require(s.skip(']'))
	return items
}

func (s *scanner) text() string {
	if s.require(s.skip('"')); s.failed {
		return ""
	}
	start := s.at
	var unescaped []byte // what came before start, if that had an escape
	for ; s.at < len(s.data); s.at++ {
		switch c := s.data[s.at]; {
		case c == '"':
			rest := s.data[start:s.at]
			if s.at++; unescaped != nil {
				rest = append(unescaped, rest...)
			}
			s.require(utf8.Valid(rest))
			return string(rest)
		case c == '\\':
			if unescaped == nil {
				unescaped = make([]byte, 0, 64)
			}
			unescaped = append(unescaped, s.data[start:s.at]...)
			unescaped = utf8.AppendRune(unescaped, s.escape())
			start = s.at + 1
		case c < ' ':
			s.failed = true
		}
	}
	s.failed = true
	return ""
}

// escape reads what follows a backslash, and stops on its last byte.
func (s *scanner) escape() rune {
	const marks, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	rest := s.data[s.at+1:]
	for i := range len(marks) {
		if len(rest) > 0 && rest[0] == marks[i] {
			s.at++
			return rune(meanings[i])
		}
	}
	if len(rest) >= len("u0000") && rest[0] == 'u' {
		if n, err := strconv.ParseUint(string(rest[1:5]), 16, 16); err == nil && utf8.ValidRune(rune(n)) { // not half of a pair
			s.at += len("u0000")
			return rune(n)
		}
	}
	s.failed = true
	return 0
}

// literal reads a number, true, false or null.
func (s *scanner) literal() any {
	start := s.at
	for s.at < len(s.data) && s.data[s.at] > ' ' && s.data[s.at] != ',' && s.data[s.at] != '}' && s.data[s.at] != ']' {
		s.at++
	}
	word := s.data[start:s.at]
	switch string(word) {
	case "true":
		return true
	case "false":
		return false
	case "null":
		return nil
	}
	// strconv alone would take more, such as 007 and 0x1p4.
	if n, err := strconv.ParseInt(string(word), 10, 64); err == nil && (len(word) == 1 || word[0] > '0' || json.Valid(word)) {
		return n
	}
	f, err := strconv.ParseFloat(string(word), 64)
	s.require(err == nil && json.Valid(word))
	return f
}
