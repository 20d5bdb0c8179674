package identity

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/user"
)

type mapping struct {
	_                 struct{} `doc:"The link between an Identity and a User. It exists while each names the other."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Identity corev1.ObjectReference `json:"identity,omitzero" doc:"The identity, after which the mapping is named."`
	User     corev1.ObjectReference `json:"user,omitzero" doc:"The user that it signs in as."`
}

func newMapping(id *user.Identity, u *user.User) *mapping {
	return &mapping{
		ObjectMeta: metav1.ObjectMeta{Name: id.Name, UID: id.UID, ResourceVersion: id.ResourceVersion, CreationTimestamp: id.CreationTimestamp},
		Identity:   corev1.ObjectReference{Name: id.Name, UID: id.UID},
		User:       corev1.ObjectReference{Name: u.Name, UID: u.UID},
	}
}

func mappingKind() kit.Kind[mapping] {
	return kit.Kind[mapping]{Group: group, Name: "UserIdentityMapping", NameRule: installers.PathSegment, Columns: []installers.Column{
		{Name: "Identity", Type: "string", JSONPath: ".identity.name"},
		{Name: "User Name", Type: "string", JSONPath: ".user.name"},
		{Name: "User UID", Type: "string", JSONPath: ".user.uid"},
	}}
}

func mappingResource() schema.GroupResource { return mappingKind().GVR().GroupResource() }

// mappings keeps each mapping in its two ends. The write to the Identity is the one
// that makes or breaks it, so a failure before or after that leaves a whole state.
type mappings struct{ api user.Clients }

func (m mappings) resource() installers.Resource {
	return mappingKind().Virtual(installers.Storage{
		Get: kit.Get(m.get), Create: kit.Write(m.create), Update: kit.Write(m.update), Delete: m.delete, DryRun: true,
	})
}

func (m mappings) get(ctx context.Context, req installers.Request) (*mapping, error) {
	id, u, err := m.ends(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	return newMapping(id, u), nil
}

func (m mappings) ends(ctx context.Context, name string) (id *user.Identity, u *user.User, err error) {
	if id, err = m.api.Identities.Get(ctx, name); err == nil {
		u, err = m.userOf(ctx, id)
	}
	if apierrors.IsNotFound(err) || err == nil && u == nil {
		err = apierrors.NewNotFound(mappingResource(), name)
	}
	return id, u, err
}

// userOf returns nil if id is not mapped.
func (m mappings) userOf(ctx context.Context, id *user.Identity) (*user.User, error) {
	if id.User.Name == "" {
		return nil, nil
	}
	u, err := m.api.Users.Get(ctx, id.User.Name)
	if apierrors.IsNotFound(err) || err == nil && !id.SignsInAs(u) {
		return nil, nil
	}
	return u, err
}

func (m mappings) create(ctx context.Context, req installers.Request, want *mapping) (*mapping, error) {
	if err := validateMapping(want); err != nil {
		return nil, err
	}
	id, err := m.api.Identities.Get(ctx, want.Identity.Name)
	if apierrors.IsNotFound(err) {
		return nil, field.Invalid(field.NewPath("identity", "name"), want.Identity.Name, "there is no such identity; create it first")
	} else if err != nil {
		return nil, err
	}
	if mapped, err := m.userOf(ctx, id); err != nil {
		return nil, err
	} else if mapped != nil {
		return nil, apierrors.NewAlreadyExists(mappingResource(), id.Name)
	}
	return m.link(ctx, req, id, want.User.Name)
}

func (m mappings) update(ctx context.Context, req installers.Request, want *mapping) (*mapping, error) {
	if err := validateMapping(want); err != nil {
		return nil, err
	}
	id, old, err := m.ends(ctx, req.Name)
	switch {
	case err != nil:
		return nil, err
	case want.ResourceVersion != "" && want.ResourceVersion != id.ResourceVersion:
		return nil, apierrors.NewConflict(mappingResource(), id.Name, errors.New("it has changed; read it again and retry"))
	case want.User.Name == old.Name:
		return newMapping(id, old), nil
	}
	result, err := m.link(ctx, req, id, want.User.Name)
	if err != nil || req.DryRun {
		return result, err
	}
	return result, m.setListed(ctx, old, id.Name, false)
}

func (m mappings) link(ctx context.Context, req installers.Request, id *user.Identity, userName string) (*mapping, error) {
	u, err := m.api.Users.Get(ctx, userName)
	switch {
	case apierrors.IsNotFound(err):
		return nil, field.Invalid(field.NewPath("user", "name"), userName, "there is no such user; create it first")
	case err != nil:
		return nil, err
	case req.DryRun:
		return newMapping(id, u), nil
	}
	if err := m.setListed(ctx, u, id.Name, true); err != nil {
		return nil, err
	}
	id.User = corev1.ObjectReference{Name: u.Name, UID: u.UID}
	if id, err = m.api.Identities.Update(ctx, id); err != nil {
		return nil, err
	}
	return newMapping(id, u), nil
}

func (m mappings) delete(ctx context.Context, req installers.Request) error {
	id, u, err := m.ends(ctx, req.Name)
	if err != nil || req.DryRun {
		return err
	}
	id.User = corev1.ObjectReference{}
	if _, err := m.api.Identities.Update(ctx, id); err != nil {
		return err
	}
	return m.setListed(ctx, u, id.Name, false)
}

// setListed adds an identity to those of u, or removes it.
func (m mappings) setListed(ctx context.Context, u *user.User, identity string, listed bool) error {
	for slices.Contains(u.Identities, identity) != listed {
		u.Identities = slices.DeleteFunc(u.Identities, func(name string) bool { return name == identity })
		if listed {
			u.Identities = append(u.Identities, identity)
		}
		_, err := m.api.Users.Update(ctx, u)
		if !apierrors.IsConflict(err) {
			return err
		}
		if u, err = m.api.Users.Get(ctx, u.Name); err != nil {
			return err
		}
	}
	return nil
}

func validateMapping(m *mapping) error {
	errs := slices.Concat(
		invalid(field.NewPath("identity", "name"), m.Identity.Name, identityNameFaults),
		invalid(field.NewPath("user", "name"), m.User.Name, user.NameFaults))
	if m.Name != "" && m.Name != m.Identity.Name {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), m.Name, "must be the same as identity.name"))
	}
	return errs.ToAggregate()
}
