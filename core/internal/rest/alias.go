package rest

import "maps"

// alias translates between a resource's own API version and the one that its
// objects have at the path that a request came by. The zero value changes nothing.
type alias struct{ own, spelt string }

// outward returns obj as the client knows it, and leaves obj alone. What is of
// another group, such as a Scale, keeps its version.
func (a alias) outward(obj map[string]any) map[string]any {
	if a.spelt == "" || obj["apiVersion"] != a.own {
		return obj
	}
	obj = maps.Clone(obj)
	obj["apiVersion"] = a.spelt
	return obj
}

// inward turns what the client sent into the resource's own terms, in place.
func (x *exchange) inward(obj map[string]any) {
	a := x.form.alias
	if a.spelt == "" {
		return
	}
	if obj["apiVersion"] == a.spelt {
		obj["apiVersion"] = x.shape.Kind.GroupVersion().String()
	}
	// The router leads a review that is posted in a namespace to its local form.
	if kind, _ := obj["kind"].(string); "Local"+kind == x.shape.Kind.Kind {
		obj["kind"] = x.shape.Kind.Kind
	}
}
