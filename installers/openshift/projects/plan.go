package projects

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/template"
)

// plan is a processed template, in which every object has been given its place.
type plan struct {
	project  *project
	contents []content
}

type content struct {
	object *unstructured.Unstructured
	client installers.ResourceClient[unstructured.Unstructured]
}

func builtInTemplate() *template.Template {
	type object = map[string]any
	t := &template.Template{Objects: []object{
		{"apiVersion": projectKind().GVK().GroupVersion().String(), "kind": "Project", "metadata": object{
			"name": "${PROJECT_NAME}",
			"annotations": object{
				displayNameKey: "${PROJECT_DISPLAYNAME}", descriptionKey: "${PROJECT_DESCRIPTION}", requesterKey: "${PROJECT_REQUESTING_USER}",
			},
		}},
		{
			"apiVersion": rbacv1.SchemeGroupVersion.String(), "kind": "RoleBinding", "metadata": object{"name": "admin"},
			"roleRef":  object{"apiGroup": rbacv1.GroupName, "kind": "ClusterRole", "name": "admin"},
			"subjects": []any{object{"apiGroup": rbacv1.GroupName, "kind": rbacv1.UserKind, "name": "${PROJECT_ADMIN_USER}"}},
		},
	}}
	for name := range parameters(&projectRequest{}, "") {
		t.Parameters = append(t.Parameters, template.Parameter{Name: name})
	}
	return t
}

func parameters(wanted *projectRequest, requester string) map[string]string {
	return map[string]string{
		"PROJECT_NAME": wanted.Name, "PROJECT_DISPLAYNAME": wanted.DisplayName, "PROJECT_DESCRIPTION": wanted.Description,
		"PROJECT_ADMIN_USER": requester, "PROJECT_REQUESTING_USER": requester,
	}
}

func (r *requests) process(ctx context.Context, values map[string]string) (_ *template.Template, err error) {
	t := builtInTemplate()
	if namespace, name, configured := strings.Cut(r.RequestTemplate, "/"); configured {
		if t, err = installers.ClientFor[template.Template](r.projects.api, template.APIVersion, "templates").In(namespace).Get(ctx, name); err != nil {
			return nil, fmt.Errorf("read the template: %w", err)
		}
	}
	for i, p := range t.Parameters {
		if value, ours := values[p.Name]; ours {
			t.Parameters[i].Value = value
		}
	}
	t, errs := template.Process(t)
	if len(errs) > 0 {
		return nil, fmt.Errorf("process the template: %w", errs.ToAggregate())
	}
	return t, nil
}

func (r *requests) plan(ctx context.Context, wanted *projectRequest, requester string) (*plan, error) {
	t, err := r.process(ctx, parameters(wanted, requester))
	if err != nil {
		return nil, err
	}
	p := &plan{}
	var bindings []content
	for _, each := range t.Objects {
		obj := &unstructured.Unstructured{Object: each}
		if obj.GroupVersionKind() == projectKind().GVK() {
			if p.project != nil {
				return nil, errors.New("the template holds more than one Project")
			}
			if p.project, err = installers.DecodeAs[project](obj); err != nil {
				return nil, fmt.Errorf("read the template's Project: %w", err)
			}
			continue
		}
		client, err := clientFor(ctx, r.projects.api, obj)
		if err != nil {
			return nil, fmt.Errorf("place %s %q: %w", obj.GetKind(), obj.GetName(), err)
		}
		if obj.GetKind() == "RoleBinding" {
			bindings = append(bindings, content{obj, client})
		} else {
			p.contents = append(p.contents, content{obj, client})
		}
	}
	if p.project == nil {
		return nil, errors.New("the template holds no Project")
	}
	p.contents = append(p.contents, bindings...) // last, so that nobody gets in before a quota is there
	return p, nil
}

// clientFor finds the resource of obj's kind, and refuses one that is not namespaced.
func clientFor(ctx context.Context, api *installers.Client, obj *unstructured.Unstructured) (client installers.ResourceClient[unstructured.Unstructured], _ error) {
	kind := obj.GroupVersionKind()
	path := "/apis/" + obj.GetAPIVersion()
	if kind.Group == "" {
		path = "/api/" + kind.Version
	}
	var served metav1.APIResourceList
	if err := api.Call(ctx, http.MethodGet, path, nil, &served); err != nil {
		return client, fmt.Errorf("look up %s: %w", path, err)
	}
	// With get, since processedtemplates has the kind Template too, and keeps nothing.
	at := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool {
		return r.Kind == kind.Kind && r.Namespaced && !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, "get")
	})
	if at < 0 {
		return client, errors.New("the server keeps no such kind in namespaces")
	}
	return installers.ClientFor[unstructured.Unstructured](api, obj.GetAPIVersion(), served.APIResources[at].Name), nil
}

// fill creates the contents in the project, whatever namespace they name. A binding is
// in force once its write has returned, so there is nothing to wait for.
func (p *plan) fill(ctx context.Context) error {
	for _, c := range p.contents {
		c.object.SetNamespace(p.project.Name)
		if _, err := c.client.In(p.project.Name).Create(ctx, c.object); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create %s %q: %w", c.object.GetKind(), c.object.GetName(), err)
		}
	}
	return nil
}
