package process

import (
	"encoding/json"
	"log/slog"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// record is a line of a plugin's log.
type record struct {
	level   slog.Level
	message string
	attrs   []slog.Attr
}

// parseRecord reads a line as slog's JSON handler writes it, and keeps the
// order of its attributes.
func parseRecord(line string) (r record, ok bool) {
	if line[0] != '{' || !json.Valid([]byte(line)) {
		return r, false
	}
	for _, attr := range attributes(line) {
		switch attr.Key {
		case slog.TimeKey:
		case slog.MessageKey:
			r.message, ok = printable(attr.Value.String()), true
		case slog.LevelKey:
			r.level = level(attr.Value.String())
		case "plugin": // that key names who is speaking
			r.attrs = append(r.attrs, slog.Attr{Key: "plugin_", Value: attr.Value})
		default:
			r.attrs = append(r.attrs, attr)
		}
	}
	return r, ok
}

// attributes returns the members of a valid JSON object.
func attributes(object string) (attrs []slog.Attr) {
	decoder := json.NewDecoder(strings.NewReader(object))
	_, _ = decoder.Token() // the opening brace
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			break
		}
		var value any
		if kjson.Unmarshal(raw, &value) != nil {
			value = string(raw) // a number that is out of range
		}
		attrs = append(attrs, slog.Any(key, value))
	}
	return attrs
}

// level also knows the names that Python's logging uses.
func level(name string) slog.Level {
	switch strings.ToUpper(name) {
	case "WARNING":
		return slog.LevelWarn
	case "CRITICAL":
		return slog.LevelError
	}
	var l slog.Level
	_ = l.UnmarshalText([]byte(name)) // an unknown name leaves it at INFO
	return l
}
