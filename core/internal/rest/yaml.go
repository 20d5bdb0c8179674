package rest

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// longestKey keeps a key, with every byte escaped, within the 1,024 characters that YAML allows before a colon.
const longestKey = 128

// yamlWriter writes decoded JSON in block style, with fields in order. It is many times faster than
// the library, since it folds no lines and quotes any text that is not plainly safe.
type yamlWriter struct {
	buf []byte
	// names holds the fields of each map in progress.
	names []string
}

// value starts where the line so far ends, and ends its own last line. Further lines are indented by depth.
func (w *yamlWriter) value(value any, depth int) {
	switch v := value.(type) {
	case map[string]any:
		if len(v) > 0 {
			w.fields(v, depth)
			return
		}
		w.buf = append(w.buf, "{}"...)
	case []any:
		if len(v) > 0 {
			w.items(v, depth)
			return
		}
		w.buf = append(w.buf, "[]"...)
	case string:
		if isLiteral(v) {
			w.literal(v, depth)
			return
		}
		w.text(v)
	case int64:
		w.buf = strconv.AppendInt(w.buf, v, 10)
	case float64:
		w.buf = strconv.AppendFloat(w.buf, v, 'g', -1, 64)
	case bool:
		w.buf = strconv.AppendBool(w.buf, v)
	default:
		w.buf = append(w.buf, "null"...)
	}
	w.buf = append(w.buf, '\n')
}

func (w *yamlWriter) fields(obj map[string]any, depth int) {
	start := len(w.names)
	for name := range obj {
		w.names = append(w.names, name)
	}
	slices.Sort(w.names[start:])
	for i, name := range w.names[start:] {
		if i > 0 {
			w.indent(depth)
		}
		w.field(name, obj[name], depth)
	}
	w.names = w.names[:start]
}

func (w *yamlWriter) field(name string, value any, depth int) {
	if len(name) > longestKey {
		w.buf = append(w.buf, "? "...)
		w.text(name)
		w.buf = append(w.buf, '\n')
		w.indent(depth)
	} else {
		w.text(name)
	}
	obj, _ := value.(map[string]any)
	list, _ := value.([]any)
	if len(list) == 0 {
		depth++ // a list's dashes line up with its name
	}
	if len(obj)+len(list) > 0 {
		w.buf = append(w.buf, ":\n"...)
		w.indent(depth)
	} else {
		w.buf = append(w.buf, ": "...)
	}
	w.value(value, depth)
}

func (w *yamlWriter) items(list []any, depth int) {
	for i, item := range list {
		if i > 0 {
			w.indent(depth)
		}
		w.buf = append(w.buf, "- "...)
		w.value(item, depth+1)
	}
}

func (w *yamlWriter) indent(depth int) {
	for range depth {
		w.buf = append(w.buf, indent...)
	}
}

// text writes s on one line. Each of Go's escapes means the same in YAML.
func (w *yamlWriter) text(s string) {
	switch {
	case !isPrintable(s):
		w.buf = strconv.AppendQuote(w.buf, s)
	case isPlain(s):
		w.buf = append(w.buf, s...)
	case strings.Contains(s, `"`) || strings.Contains(s, `\`):
		w.buf = strconv.AppendQuote(w.buf, s)
	default:
		w.buf = append(append(append(w.buf, '"'), s...), '"')
	}
}

func (w *yamlWriter) literal(s string, depth int) {
	s, endsLine := strings.CutSuffix(s, "\n")
	if endsLine {
		w.buf = append(w.buf, "|\n"...)
	} else {
		w.buf = append(w.buf, "|-\n"...)
	}
	for line := range strings.SplitSeq(s, "\n") {
		if line != "" {
			w.indent(depth)
		}
		w.buf = append(append(w.buf, line...), '\n')
	}
}

// isPlain tells whether every version of YAML reads printable text as itself. No number or date starts with a letter.
func isPlain(s string) bool {
	if s == "" || s[0]|0x20 < 'a' || s[0]|0x20 > 'z' {
		return false
	}
	if len(s) <= len("false") {
		switch strings.ToLower(s) {
		case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
			return false
		}
	}
	last := s[len(s)-1]
	return last != ' ' && last != ':' && !strings.Contains(s, ": ") && !strings.Contains(s, " #")
}

// isLiteral tells whether text has several lines, which can be shown as they are with no more than | or |-.
func isLiteral(s string) bool {
	if !strings.Contains(s, "\n") || s[0] == ' ' || s[0] == '\n' || strings.HasSuffix(s, "\n\n") {
		return false
	}
	for line := range strings.SplitSeq(s, "\n") {
		if !isPrintable(line) {
			return false
		}
	}
	return true
}

func isPrintable(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' {
			return c >= utf8.RuneSelf && !strings.ContainsFunc(s[i:], func(r rune) bool { return !strconv.IsPrint(r) })
		}
	}
	return true
}
