package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/outrigger-project/outrigger/internal/yamltext"
)

// reader takes in one value of the document.
type reader func(*yaml.Node) error

// mapping has a reader for each key that is allowed.
type mapping map[string]reader

func (m mapping) read(n *yaml.Node) error {
	keys := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	if n = resolve(n); isNull(n) {
		return nil
	} else if n.Kind != yaml.MappingNode {
		return at(n, "expected KEY: VALUE pairs, with keys among %s", keys)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		read, known := m[key.Value]
		if !known {
			return at(key, "unknown key %.64q; the keys here are %s", key.Value, keys)
		}
		if line, repeated := lines[key.Value]; repeated {
			return at(key, "%s is already set on line %d", key.Value, line)
		}
		lines[key.Value] = key.Line
		if err := read(pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// one reads a scalar.
func one[T any](into *T, parse func(string) (T, error)) reader {
	return func(n *yaml.Node) (err error) {
		n = resolve(n)
		text := strings.TrimSpace(n.Value)
		switch {
		case n.Kind != yaml.ScalarNode:
			return at(n, "expected a single value")
		case isNull(n) || text == "":
			return at(n, "the value is missing; give one, or remove the line")
		}
		if *into, err = parse(text); err != nil {
			return at(n, "%.80q %w", text, err)
		}
		return nil
	}
}

// many reads a list of scalars.
func many[T any](into *[]T, parse func(string) (T, error)) reader {
	return each(func(n *yaml.Node) error {
		var item T
		err := one(&item, parse)(n)
		*into = append(*into, item)
		return err
	})
}

func each(read reader) reader {
	return func(n *yaml.Node) error {
		if n = resolve(n); !isNull(n) && n.Kind != yaml.SequenceNode {
			return at(n, "expected a list; put the value in [brackets]")
		}
		for _, item := range n.Content {
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// asJSON reads any value that JSON can hold.
func asJSON(into *json.RawMessage) reader {
	return func(n *yaml.Node) (err error) {
		if isNull(n) {
			return nil
		}
		keepText(n)
		var value any
		if err := n.Decode(&value); err != nil {
			return yamltext.Reword(err)
		}
		if *into, err = json.Marshal(value); err != nil {
			return at(n, "this cannot be passed on as JSON: %w", err)
		}
		return nil
	}
}

// keepText stops YAML from turning keys into numbers, and dates into times.
func keepText(n *yaml.Node) {
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge"
		if child.Kind == yaml.ScalarNode && (isKey || child.Tag == "!!timestamp") {
			child.Tag = "!!str"
		}
		keepText(child)
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func at(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", n.Line, fmt.Errorf(format, args...))
}
