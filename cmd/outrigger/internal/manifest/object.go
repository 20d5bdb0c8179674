package manifest

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is one that has an apiVersion, a kind and a name.
type Object struct {
	unstructured.Unstructured

	file string
	node *yaml.Node
}

// Place returns where a field such as spec.ports[1].name is written, or else the nearest
// field around it, or else where the object starts.
func (o Object) Place(field string) Place {
	at := Place{File: o.file, Line: o.node.Line}
	for node := o.node; field != ""; {
		var label *yaml.Node
		if label, node, field = descend(node, field); label == nil {
			break
		}
		at.Line = label.Line
	}
	return at
}

// descend takes the first step of a path: .key, [key] or [index]. A key may hold dots.
func descend(node *yaml.Node, path string) (label, value *yaml.Node, rest string) {
	path = path[len(path)-len(strings.TrimLeft(path, ".[")):]
	follow := func(step string, stepLabel, stepValue *yaml.Node) {
		after, found := strings.CutPrefix(path, step)
		after = strings.TrimPrefix(after, "]")
		if found && (after == "" || after[0] == '.' || after[0] == '[') && (label == nil || len(after) < len(rest)) {
			label, value, rest = stepLabel, stepValue, after
		}
	}
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode {
			follow(strconv.Itoa(i), child, child)
		} else if i%2 == 0 {
			follow(child.Value, child, node.Content[i+1])
		}
	}
	return label, value, rest
}

func (r *Reader) parse(file string, text []byte) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	values := converter{Reader: r, file: file}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			r.unread(file, err)
			return
		}
		node, known := document.Content[0], len(r.Problems)
		if value := values.convert(node, 0); value != nil && len(r.Problems) == known {
			r.add(file, node, value)
		}
	}
}

// add takes an object, a List of them, or a bare list of them.
func (r *Reader) add(file string, node *yaml.Node, value any) {
	if node.Alias != nil {
		node = node.Alias
	}
	if items, ok := value.([]any); ok && node.Kind == yaml.SequenceNode {
		for i, item := range items {
			r.add(file, node.Content[i], item)
		}
		return
	}
	obj := Object{file: file, node: node}
	if obj.Object, _ = value.(map[string]any); obj.Object == nil {
		r.refuse(obj.Place(""), "this is not an object; one starts with apiVersion and kind")
	} else if _, hasItems := obj.Object["items"]; hasItems && strings.HasSuffix(obj.GetKind(), "List") {
		r.addList(obj)
	} else if r.identified(obj) {
		r.objects = append(r.objects, obj)
	}
}

func (r *Reader) addList(list Object) {
	items, ok := list.Object["items"].([]any)
	if !ok && list.Object["items"] != nil {
		r.refuse(list.Place("items"), "items must be a list of objects")
	}
	for i, item := range items {
		// The API leaves the kind out of the items of a ConfigMapList.
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && list.GetKind() != "List" {
			fields["apiVersion"], fields["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
		node := list.node
		if _, written, _ := descend(node, "items"); written != nil && written.Kind == yaml.SequenceNode {
			node = written.Content[i]
		}
		r.add(list.file, node, item)
	}
}

func (r *Reader) identified(obj Object) bool {
	if obj.Object["apiVersion"] == nil && obj.Object["kind"] == nil {
		r.refuse(obj.Place(""), "apiVersion and kind are missing; give both, or leave out what is not an object")
		return false
	}
	known := len(r.Problems)
	for _, field := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(field, ".")...)
		switch _, isText := value.(string); {
		case value != nil && !isText:
			r.refuse(obj.Place(field), "%s is not text; put it in quotes", field)
		case value != nil && value != "", field == "metadata.namespace":
		case field == "metadata.name" && obj.IsList():
			r.refuse(obj.Place("kind"), "it has items, but its kind is %q; write List", obj.GetKind())
		case field == "metadata.name" && obj.GetGenerateName() != "":
			r.refuse(obj.Place("metadata.generateName"), "an apply needs a fixed name; give metadata.name in place of generateName")
		default:
			r.refuse(obj.Place(field), "%s is missing", field)
		}
	}
	return len(r.Problems) == known
}
