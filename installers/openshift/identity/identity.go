// Package identity serves user.openshift.io: users, their identities and groups.
package identity

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/user"
)

const group = "user"

// Config has no settings yet.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field
}

// New returns the installer of users, identities, their mappings and groups.
func New(Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		api := user.NewClients(c.Client)
		return kit.Add(c, users(api), identities(), mappings{api}.resource(), groups())
	})
}

func users(api user.Clients) installers.Resource {
	r := kit.Kind[user.User]{Group: group, NameRule: installers.PathSegment, Columns: []installers.Column{
		{Name: "UID", Type: "string", JSONPath: ".metadata.uid"},
		{Name: "Full Name", Type: "string", JSONPath: ".fullName"},
		{Name: "Identities", Type: "string", Expression: "self.identities.join(', ')"},
	}}.Stored(kit.Hooks[user.User]{Validate: validateUser})
	r.Hooks.Self = func(ctx context.Context) (*unstructured.Unstructured, error) {
		self, err := callerAsUser(ctx, api)
		if err != nil {
			return nil, err
		}
		return kit.Encode(self)
	}
	return r
}

// callerAsUser makes a User up for a caller that has none, such as a service account.
func callerAsUser(ctx context.Context, api user.Clients) (*user.User, error) {
	caller := request.UserFrom(ctx)
	self := &user.User{TypeMeta: metav1.TypeMeta{APIVersion: user.APIVersion, Kind: "User"}, ObjectMeta: metav1.ObjectMeta{Name: caller.Name}}
	if len(user.NameFaults(caller.Name)) == 0 {
		if stored, err := api.Users.Get(ctx, caller.Name); err == nil {
			self = stored
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	self.Groups = slices.Compact(slices.Sorted(slices.Values(caller.Groups)))
	return self, nil
}

func validateUser(_ context.Context, u, _ *user.User) error {
	errs := invalid(field.NewPath("metadata", "name"), u.Name, user.NameFaults)
	for i, name := range u.Identities {
		errs = append(errs, invalid(field.NewPath("identities").Index(i), name, identityNameFaults)...)
	}
	if len(u.Groups) > 0 {
		errs = append(errs, field.Invalid(field.NewPath("groups"), u.Groups, "cannot be written; list the user in a Group instead"))
	}
	return errs.ToAggregate()
}

func identities() installers.Resource {
	return kit.Kind[user.Identity]{Group: group, Plural: "identities", NameRule: installers.PathSegment, Columns: []installers.Column{
		{Name: "IDP Name", Type: "string", JSONPath: ".providerName"},
		{Name: "IDP User Name", Type: "string", JSONPath: ".providerUserName"},
		{Name: "User Name", Type: "string", JSONPath: ".user.name"},
		{Name: "User UID", Type: "string", JSONPath: ".user.uid"},
	}}.Stored(kit.Hooks[user.Identity]{Default: nameIdentity, Validate: validateIdentity})
}

func nameIdentity(_ context.Context, id, old *user.Identity) error {
	if old == nil {
		id.Name = user.IdentityName(id.ProviderName, id.ProviderUserName)
	}
	return nil
}

func validateIdentity(_ context.Context, id, _ *user.Identity) error {
	errs := slices.Concat(
		invalid(field.NewPath("providerName"), id.ProviderName, user.PlainNameFaults),
		invalid(field.NewPath("providerUserName"), id.ProviderUserName, user.NameFaults))
	if id.Name != user.IdentityName(id.ProviderName, id.ProviderUserName) {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), id.Name, "must be providerName:providerUserName, so those cannot change"))
	}
	if path := field.NewPath("user"); id.User.Name != "" || id.User.UID != "" {
		errs = append(errs, invalid(path.Child("name"), id.User.Name, user.NameFaults)...)
		if id.User.UID == "" {
			errs = append(errs, field.Required(path.Child("uid"), "give the user's UID too, or create a UserIdentityMapping"))
		}
	}
	return errs.ToAggregate()
}

func identityNameFaults(name string) []string {
	provider, providerUser, _ := strings.Cut(name, ":")
	if len(user.PlainNameFaults(provider))+len(user.NameFaults(providerUser)) > 0 {
		return []string{"must be PROVIDER:NAME, such as htpasswd:ann"}
	}
	return nil
}

func groups() installers.Resource {
	return kit.Kind[user.Group]{Group: group, NameRule: installers.PathSegment, Columns: []installers.Column{
		{Name: "Users", Type: "string", Expression: "self.users.join(', ')"},
	}}.Stored(kit.Hooks[user.Group]{Validate: validateGroup})
}

func validateGroup(_ context.Context, g, _ *user.Group) error {
	errs := invalid(field.NewPath("metadata", "name"), g.Name, user.PlainNameFaults)
	for i, name := range g.Users {
		errs = append(errs, invalid(field.NewPath("users").Index(i), name, user.NameFaults)...)
	}
	return errs.ToAggregate()
}

func invalid(path *field.Path, name string, faults func(string) []string) (errs field.ErrorList) {
	for _, fault := range faults(name) {
		errs = append(errs, field.Invalid(path, name, fault))
	}
	return errs
}
