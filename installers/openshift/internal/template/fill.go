package template

import (
	"errors"
	"fmt"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// maxInserted bounds what processing adds to a template. Without it, a small
// one that refers to a long value many times would fill the memory.
const maxInserted = 1 << 20

// filler puts the parameters' values into copies of a template's parts.
type filler struct {
	values map[string]string
	room   int
}

func (f *filler) spend(size int) error {
	if f.room -= size; f.room < 0 {
		return fmt.Errorf("the values and labels that are filled in exceed %d bytes; shorten them, or split the template", maxInserted)
	}
	return nil
}

func (f *filler) object(in map[string]any, labels map[string]string) (map[string]any, error) {
	if in == nil {
		return nil, errors.New("must be an object")
	}
	obj, err := fillMap(f, in, f.value)
	if err != nil {
		return nil, err
	}
	written, _ := in["metadata"].(map[string]any)
	if namespace, _ := written["namespace"].(string); written != nil && !refers(namespace) {
		filled, _ := obj["metadata"].(map[string]any)
		delete(filled, "namespace")
	}
	if kind, _ := obj["kind"].(string); obj["apiVersion"] == "v1" && groupOf(kind) != "" {
		obj["apiVersion"] = groupOf(kind) + ".openshift.io/v1"
	}
	return obj, f.label(obj, labels)
}

func (f *filler) label(obj map[string]any, labels map[string]string) error {
	if len(labels) == 0 {
		return nil
	}
	for _, name := range [...]string{"metadata", "labels"} {
		if obj[name] == nil {
			obj[name] = map[string]any{}
		}
		var ok bool
		if obj, ok = obj[name].(map[string]any); !ok {
			return fmt.Errorf("its %s must be an object, to take the template's labels", name)
		}
	}
	for key, value := range labels {
		if err := f.spend(len(key) + len(value) + len(`"":"",`)); err != nil {
			return err
		}
		obj[key] = value
	}
	return nil
}

func (f *filler) value(in any) (_ any, err error) {
	switch in := in.(type) {
	case map[string]any:
		return fillMap(f, in, f.value)
	case []any:
		out := make([]any, len(in))
		for i := range in {
			if out[i], err = f.value(in[i]); err != nil {
				return nil, err
			}
		}
		return out, nil
	case string:
		text, err := f.text(in)
		if _, whole := f.whole(in); whole && err == nil {
			var parsed any
			if kjson.Unmarshal([]byte(text), &parsed) == nil {
				return parsed, nil
			}
		}
		return text, err
	}
	return in, nil
}

func fillMap[V any](f *filler, in map[string]V, fill func(V) (V, error)) (map[string]V, error) {
	if in == nil {
		return nil, nil
	}
	out := make(map[string]V, len(in))
	for key, value := range in {
		key, err := f.text(key)
		if err != nil {
			return nil, err
		}
		if _, taken := out[key]; taken {
			return nil, fmt.Errorf("two keys of one map both become %.64q", key)
		}
		if out[key], err = fill(value); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// text replaces the references in s. It never looks at what it has inserted.
func (f *filler) text(s string) (string, error) {
	if value, ok := f.whole(s); ok {
		return value, f.spend(len(value))
	}
	var out strings.Builder
	for {
		before, name, after := cutReference(s)
		out.WriteString(before)
		if name == "" {
			return out.String(), nil
		}
		value, known := f.values[name]
		if !known {
			value = "${" + name + "}"
		} else if err := f.spend(len(value)); err != nil {
			return "", err
		}
		out.WriteString(value)
		s = after
	}
}

// whole returns the value of X if s is ${{X}}.
func (f *filler) whole(s string) (string, bool) {
	name, opens := strings.CutPrefix(s, "${{")
	name, closes := strings.CutSuffix(name, "}}")
	if !opens || !closes {
		return "", false
	}
	value, known := f.values[name]
	return value, known
}

// cutReference cuts s around its first ${NAME}. The name is empty if it has none.
func cutReference(s string) (before, name, after string) {
	for rest := s; ; {
		var found bool
		if _, rest, found = strings.Cut(rest, "${"); !found {
			return s, "", ""
		}
		if n := nameLength(rest); n > 0 && strings.HasPrefix(rest[n:], "}") {
			return s[:len(s)-len(rest)-len("${")], rest[:n], rest[n+1:]
		}
	}
}

func refers(s string) bool {
	_, name, _ := cutReference(s)
	return name != ""
}

// groupOf returns the group of a kind that old templates give as plain v1.
func groupOf(kind string) string {
	switch kind {
	case "DeploymentConfig":
		return "apps"
	case "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding":
		return "authorization"
	case "Build", "BuildConfig":
		return "build"
	case "Image", "ImageStream", "ImageStreamImage", "ImageStreamMapping", "ImageStreamTag":
		return "image"
	case "ClusterNetwork", "HostSubnet":
		return "network"
	case "OAuthAccessToken", "OAuthAuthorizeToken", "OAuthClient", "OAuthClientAuthorization":
		return "oauth"
	case "Project", "ProjectRequest":
		return "project"
	case "Route":
		return "route"
	case "SecurityContextConstraints":
		return "security"
	case "Template":
		return "template"
	case "User", "Group", "Identity", "UserIdentityMapping":
		return "user"
	}
	return ""
}
