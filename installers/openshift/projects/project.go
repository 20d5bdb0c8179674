package projects

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

const (
	displayNameKey = "openshift.io/display-name"
	descriptionKey = "openshift.io/description"
	requesterKey   = "openshift.io/requester"

	namespacesPath = "/api/v1/namespaces"
)

type project struct {
	_                 struct{} `doc:"A Namespace. A list holds those that the caller may get."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   corev1.NamespaceSpec   `json:"spec,omitzero" doc:"That of the namespace."`
	Status corev1.NamespaceStatus `json:"status,omitzero" doc:"That of the namespace."`
}

func projectKind() kit.Kind[project] {
	return kit.Kind[project]{Group: "project", Name: "Project", NameRule: installers.DNSLabel, Columns: []installers.Column{
		{Name: "Display Name", Type: "string", JSONPath: `.metadata.annotations.openshift\.io/display-name`},
		{Name: "Status", Type: "string", JSONPath: ".status.phase"},
	}}
}

func projectOf(ns *corev1.Namespace) *project {
	p := &project{
		TypeMeta:   projectKind().TypeMeta(),
		ObjectMeta: ns.ObjectMeta, Spec: ns.Spec, Status: ns.Status,
	}
	p.ManagedFields = nil
	return p
}

// storage keeps projects as namespaces, with the installer's own rights: a right on
// a project is enough. So it lets through only what that right stands for.
type storage struct {
	api     *installers.Client
	changes *changes
	listed  *listings
}

func newStorage(c *installers.Container) *storage {
	return &storage{api: c.Client, changes: &changes{api: c.Client, log: c.Log}, listed: &listings{}}
}

func (s *storage) resource() installers.Resource {
	r := projectKind().Virtual(installers.Storage{
		Get: kit.Get(s.get), List: kit.List(s.list), Watch: kit.Watch(s.watch),
		Create: kit.Write(s.create), Update: kit.Write(s.update), Delete: s.delete, DryRun: true,
	})
	r.NameIsNamespace = true
	return r
}

// call reaches the namespace that req names, or for a POST the collection.
func (s *storage) call(ctx context.Context, method string, req installers.Request, body any) (*project, error) {
	path := namespacesPath
	if method != http.MethodPost {
		path += "/" + url.PathEscape(req.Name)
	}
	if req.DryRun {
		path += "?dryRun=" + metav1.DryRunAll
	}
	var ns corev1.Namespace
	var reply any = &ns
	if method == http.MethodDelete {
		reply = nil
	}
	switch err := s.api.Call(ctx, method, path, body, reply); {
	case apierrors.IsNotFound(err):
		return nil, apierrors.NewNotFound(projectKind().GVR().GroupResource(), req.Name)
	case apierrors.IsAlreadyExists(err):
		return nil, apierrors.NewAlreadyExists(projectKind().GVR().GroupResource(), req.Name)
	case err != nil:
		return nil, err
	}
	return projectOf(&ns), nil
}

func (s *storage) get(ctx context.Context, req installers.Request) (*project, error) {
	return s.call(ctx, http.MethodGet, req, nil)
}

func (s *storage) create(ctx context.Context, req installers.Request, p *project) (*project, error) {
	errs := slices.Concat(validateName(p.Name), validateDisplayName(annotationPath(displayNameKey), p.Annotations[displayNameKey]))
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	p.ManagedFields = nil
	return s.call(ctx, http.MethodPost, req, &corev1.Namespace{ObjectMeta: p.ObjectMeta, Spec: p.Spec})
}

// update copies two annotations to the stored namespace, and nothing else.
func (s *storage) update(ctx context.Context, req installers.Request, p *project) (*project, error) {
	stored, err := s.get(ctx, installers.Request{Name: req.Name})
	if err != nil {
		return nil, err
	}
	if p.ResourceVersion != "" && p.ResourceVersion != stored.ResourceVersion || p.UID != "" && p.UID != stored.UID {
		return nil, apierrors.NewConflict(projectKind().GVR().GroupResource(), p.Name, errors.New("it has changed; read it again and retry"))
	}
	if errs := validateUpdate(p, stored); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	stored.Annotations = p.Annotations
	return s.call(ctx, http.MethodPut, req, &corev1.Namespace{ObjectMeta: stored.ObjectMeta, Spec: stored.Spec, Status: stored.Status})
}

func (s *storage) delete(ctx context.Context, req installers.Request) error {
	_, err := s.call(ctx, http.MethodDelete, req, nil)
	return err
}

func annotationPath(key string) *field.Path { return field.NewPath("metadata", "annotations").Key(key) }

func validateName(name string) field.ErrorList {
	if len(name) < 2 || len(validation.IsDNS1123Label(name)) > 0 {
		return field.ErrorList{field.Invalid(field.NewPath("metadata", "name"), name, "must be 2 to 63 lower-case letters, digits and '-', with no '-' at an end")}
	}
	return nil
}

func validateDisplayName(path *field.Path, name string) field.ErrorList {
	if strings.ContainsAny(name, "\n\r\t") {
		return field.ErrorList{field.Invalid(path, name, "may not contain a line break or a tab")}
	}
	return nil
}

func validateUpdate(p, old *project) (errs field.ErrorList) {
	if name := p.Annotations[displayNameKey]; name != old.Annotations[displayNameKey] {
		errs = validateDisplayName(annotationPath(displayNameKey), name)
	}
	fixed := func(path *field.Path, same bool) {
		if !same {
			errs = append(errs, field.Forbidden(path, "only the display name and the description can be changed here; change the Namespace instead"))
		}
	}
	others := func(annotations map[string]string) map[string]string {
		annotations = maps.Clone(annotations)
		delete(annotations, displayNameKey)
		delete(annotations, descriptionKey)
		return annotations
	}
	equal, meta := equality.Semantic.DeepEqual, field.NewPath("metadata")
	fixed(meta.Child("annotations"), maps.Equal(others(p.Annotations), others(old.Annotations)))
	fixed(meta.Child("labels"), maps.Equal(p.Labels, old.Labels))
	fixed(meta.Child("finalizers"), slices.Equal(p.Finalizers, old.Finalizers))
	fixed(meta.Child("ownerReferences"), equal(p.OwnerReferences, old.OwnerReferences))
	fixed(field.NewPath("spec", "finalizers"), slices.Equal(p.Spec.Finalizers, old.Spec.Finalizers))
	fixed(field.NewPath("status"), equal(p.Status, old.Status) || equal(p.Status, corev1.NamespaceStatus{}))
	return errs
}
