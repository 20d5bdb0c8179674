package openapi

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"runtime/debug"
	"sync"
)

// object is a JSON object.
type object = map[string]any

// renderer writes documents.
type renderer struct {
	info object
	log  *slog.Logger
	// build tells programs apart that may render one description differently.
	build func() string
}

func newRenderer(serverVersion string, log *slog.Logger) *renderer {
	return &renderer{
		info: object{"title": "Outrigger", "version": serverVersion},
		log:  log,
		build: sync.OnceValue(func() string {
			if info, ok := debug.ReadBuildInfo(); ok {
				return serverVersion + info.String()
			}
			return serverVersion
		}),
	}
}

// members is a JSON object whose values are made as they are needed.
type members = iter.Seq2[string, object]

// writeJSON writes its parts in turn: a string as it is, members one by one, and
// anything else as JSON. So a large document is never on the heap as a whole.
func writeJSON(w io.Writer, parts ...any) error {
	for _, part := range parts {
		var err error
		switch part := part.(type) {
		case string:
			_, err = io.WriteString(w, part)
		case members:
			err = writeMembers(w, part)
		default:
			err = json.NewEncoder(w).Encode(part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeMembers(w io.Writer, all members) error {
	if _, err := io.WriteString(w, "{"); err != nil {
		return err
	}
	separator := ""
	for name, value := range all {
		key, _ := json.Marshal(name) // a string always encodes
		if err := writeJSON(w, separator+string(key)+":", value); err != nil {
			return fmt.Errorf("encode %s: %w", name, err)
		}
		separator = ","
	}
	_, err := io.WriteString(w, "}")
	return err
}
