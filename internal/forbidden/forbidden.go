// Package forbidden words a 403 as Kubernetes does, since people search for those
// words and scripts match them.
package forbidden

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Action is what a user may not do: to a resource or, if Resource is empty, to a Path.
type Action struct {
	User, Verb                   string
	Group, Resource, Subresource string
	Namespace, Name              string
	Path                         string
}

// Refuse returns a 403 that says who could not do what. The reason may be empty.
func (a Action) Refuse(reason string) error {
	message := fmt.Sprintf("User %q cannot %s %s", a.User, a.Verb, a.target())
	if reason != "" {
		message += ": " + reason
	}
	return apierrors.NewForbidden(schema.GroupResource{Group: a.Group, Resource: a.Resource}, a.Name, errors.New(message))
}

func (a Action) target() string {
	if a.Resource == "" {
		return fmt.Sprintf("path %q", a.Path)
	}
	resource, scope := a.Resource, "at the cluster scope"
	if a.Subresource != "" {
		resource += "/" + a.Subresource
	}
	if a.Namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", a.Namespace)
	}
	return fmt.Sprintf("resource %q in API group %q %s", resource, a.Group, scope)
}
