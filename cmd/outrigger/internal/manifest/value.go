package manifest

import (
	"maps"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The server's limits on a request. Aliases can take a short file far past them.
const (
	maxDepth    = 200
	maxExpanded = 3 << 20
)

// converter turns one file's YAML into JSON values. It reads a value as kubectl does,
// by YAML 1.1, but keeps a key as it is written, where kubectl makes "true" of "on".
type converter struct {
	*Reader
	file string
}

func (c *converter) fault(node *yaml.Node, format string, args ...any) {
	if c.expanded <= maxExpanded {
		c.refuse(Place{c.file, node.Line}, format, args...)
	}
}

// spend counts a node, and reports whether the files are still within the limits.
func (c *converter) spend(node *yaml.Node, depth int) bool {
	size := c.expanded + 1 + len(node.Value)
	if depth > maxDepth {
		c.fault(node, "values are nested more than %d levels deep; check for an alias inside its own anchor", maxDepth)
		size += maxExpanded
	} else if size > maxExpanded {
		c.fault(node, "by here the objects take more than %d MiB, which no change set holds; split them up", maxExpanded>>20)
	}
	c.expanded = min(size, maxExpanded+1)
	return c.expanded <= maxExpanded
}

func (c *converter) convert(node *yaml.Node, depth int) any {
	switch {
	case !c.spend(node, depth):
		return nil
	case node.Alias != nil:
		return c.convert(node.Alias, depth+1)
	case !strings.HasPrefix(node.ShortTag(), "!!"):
		c.fault(node, "a value that starts with ! is a YAML tag; put the value in quotes")
		return nil
	case node.Kind == yaml.MappingNode:
		return c.mapping(node, depth)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = c.convert(item, depth+1)
		}
		return items
	}
	return c.scalar(node)
}

func (c *converter) mapping(node *yaml.Node, depth int) map[string]any {
	fields, written, lines := map[string]any{}, map[string]any{}, map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, line := node.Content[i], node.Content[i].Line
		if key.Alias != nil {
			key = key.Alias
		}
		c.spend(key, depth)
		switch value := c.convert(node.Content[i+1], depth+1); {
		case key.Kind != yaml.ScalarNode:
			c.fault(key, "a key must be text; fill in a template's {{ }}, or put the value in quotes")
		case key.ShortTag() == "!!merge":
			c.merge(fields, key, value)
		case lines[key.Value] > 0 && (key.Value == "apiVersion" || key.Value == "kind") && depth == 0:
			c.fault(key, "%s is also on line %d; put a line with --- between two objects", key.Value, lines[key.Value])
			return nil
		case lines[key.Value] > 0:
			c.fault(key, "%q is also on line %d; keep one of them", key.Value, lines[key.Value])
		default:
			written[key.Value], lines[key.Value] = value, line
		}
	}
	maps.Copy(fields, written)
	return fields
}

// merge carries out the key <<, in whose list the first mapping counts most.
func (c *converter) merge(into map[string]any, key *yaml.Node, value any) {
	sources, several := value.([]any)
	if !several {
		sources = []any{value}
	}
	for _, item := range slices.Backward(sources) {
		source, ok := item.(map[string]any)
		if !ok {
			c.fault(key, "<< takes a mapping, or a list of them")
		}
		maps.Copy(into, source)
	}
}

func (c *converter) scalar(node *yaml.Node) (value any) {
	switch tag := node.ShortTag(); {
	case tag == "!!timestamp", tag == "!!merge":
		return node.Value
	case tag == "!!str" && node.Style == 0:
		var truth bool
		if node.Decode(&truth) == nil { // yes, no, on and off
			return truth
		}
		return node.Value
	case node.Decode(&value) != nil:
		c.fault(node, "the value is no %s; remove that tag", tag)
	}
	if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
		c.fault(node, "JSON has no such number; put the value in quotes")
	}
	if number, ok := value.(int); ok {
		return int64(number)
	}
	return value
}
