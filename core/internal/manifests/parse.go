package manifests

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/internal/yamltext"
)

// manifest is one object's defaults.
type manifest struct {
	*unstructured.Unstructured
	// where is the file, and the line at which its document begins.
	where string
}

// id leaves out the API version and the file, so that a default can move between those.
func (m manifest) id() string {
	return m.GroupVersionKind().GroupKind().String() + "/" + m.namespace() + "/" + m.GetName()
}

func (m manifest) namespace() string { return cmp.Or(m.GetNamespace(), metav1.NamespaceDefault) }

func (m manifest) String() string {
	return m.GetKind() + " " + strings.TrimPrefix(m.GetNamespace()+"/"+m.GetName(), "/")
}

// parse returns the folder's objects, each once, and why others are left out.
func (f *folder) parse() (all []manifest, problems []problem) {
	problems = f.unread
	first := map[string]string{}
	for _, file := range f.files {
		if err := checkSyntax(file.text); err != nil {
			problems = append(problems, problem{where: file.path, err: err})
			continue
		}
		for line, text := range documents(file.text) {
			where := fmt.Sprintf("%s:%d", file.path, line)
			objects, err := parseDocument(text, line)
			if err != nil {
				problems = append(problems, problem{where: where, err: err})
			}
			for _, obj := range objects {
				m := manifest{obj, where}
				if earlier, repeated := first[m.id()]; repeated {
					problems = append(problems, problem{where: where, err: fmt.Errorf("%s is also at %s, which counts; keep one of them", m, earlier)})
					continue
				}
				first[m.id()], all = where, append(all, m)
			}
		}
	}
	return all, problems
}

// checkSyntax judges the whole file, since damage can move the borders between its documents.
func checkSyntax(text []byte) error {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty, as a failed save leaves it; restore it, or remove it")
	case json.Valid(text):
		return nil
	}
	return yamltext.Check(text)
}

// documents yields each document that holds more than comments, with its first line of content.
func documents(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var document []byte
		number, start := 0, 0
		for line := range bytes.Lines(text) {
			number++
			if rest, border := bytes.CutPrefix(line, []byte("---")); border && (len(rest) == 0 || rest[0] <= ' ') {
				if document != nil && !yield(start, document) {
					return
				}
				document, line = nil, rest
			}
			if document == nil {
				content := bytes.TrimSpace(line)
				if len(content) == 0 || content[0] == '#' || content[0] == '%' || string(content) == "..." {
					continue
				}
				start = number
			}
			document = append(document, line...)
		}
		if document != nil {
			yield(start, document)
		}
	}
}

// parseDocument reads YAML as the API does. A List gives all of its items or none.
func parseDocument(text []byte, line int) (objects []*unstructured.Unstructured, _ error) {
	content, err := parseStrictly(text)
	if err != nil { // once more, for the file's line numbers
		_, placed := parseStrictly(append(bytes.Repeat([]byte("\n"), line-1), text...))
		return nil, cmp.Or(placed, err)
	}
	outer := &unstructured.Unstructured{Object: content}
	itemKind, isList := strings.CutSuffix(outer.GetKind(), "List")
	if _, hasItems := content["items"]; !isList || !hasItems {
		if err := tidy(outer); err != nil {
			return nil, err
		}
		return []*unstructured.Unstructured{outer}, nil
	}
	items, ok := content["items"].([]any)
	if !ok && content["items"] != nil {
		return nil, errors.New("items must be a list of objects")
	}
	for i, item := range items {
		obj := &unstructured.Unstructured{}
		if obj.Object, _ = item.(fields); obj.GetKind() == "" && itemKind != "" {
			obj.SetAPIVersion(outer.GetAPIVersion())
			obj.SetKind(itemKind)
		}
		if err := tidy(obj); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		objects = append(objects, obj)
	}
	return objects, nil
}

func parseStrictly(text []byte) (fields, error) {
	content, complaints, err := object.ParseYAML(text)
	if err == nil && len(complaints) > 0 {
		err = errors.New(complaints[0])
	}
	return content, err
}

// tidy leaves of obj what can be a default.
func tidy(obj *unstructured.Unstructured) error {
	switch {
	case obj.GetAPIVersion() == "" || obj.GetKind() == "":
		return errors.New("apiVersion or kind is missing; give both")
	case obj.GetName() == "":
		return errors.New("metadata.name is missing, or is not text; a default needs a fixed name")
	}
	if _, _, err := unstructured.NestedString(obj.Object, "metadata", "namespace"); err != nil {
		return errors.New("metadata.namespace is not text; put it in quotes")
	}
	obj.Object = withoutSystemFields(obj.Object)
	if obj.GetAPIVersion() == "v1" && obj.GetKind() == "Secret" {
		return foldStringData(obj.Object)
	}
	return nil
}

// foldStringData does what the server would, or else a new default would pass by way of
// stringData over what a user has put in data.
func foldStringData(secret fields) error {
	if secret["stringData"] == nil {
		return nil
	}
	texts, _, err := unstructured.NestedStringMap(secret, "stringData")
	data, ok := secret["data"].(fields)
	switch {
	case err != nil:
		return errors.New("stringData must hold only text; put each value in quotes")
	case secret["data"] == nil:
		data = fields{}
	case !ok:
		return errors.New("data must hold keys with their values")
	}
	for key, text := range texts {
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	secret["data"] = data
	delete(secret, "stringData")
	return nil
}
