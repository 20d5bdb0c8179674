// Package user holds the kinds of user.openshift.io, which both the identity
// area and signing in read and write.
package user

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
)

// APIVersion is that of all the kinds here.
const APIVersion = "user.openshift.io/v1"

// User is someone who can hold access tokens.
type User struct {
	_                 struct{} `doc:"Someone who can sign in, and hold access tokens."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	FullName   string   `json:"fullName,omitempty" doc:"The name that people use."`
	Identities []string `json:"identities,omitempty" doc:"The names of the identities that sign in as this user."`
	Groups     []string `json:"groups,omitempty" doc:"The caller's groups, in the user named ~. It cannot be written: use Group objects."`
}

// Identity is a name at an identity provider.
type Identity struct {
	_                 struct{} `doc:"A name at an identity provider, and the user that it signs in as."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	ProviderName     string                 `json:"providerName,omitempty" doc:"The provider, such as htpasswd."`
	ProviderUserName string                 `json:"providerUserName,omitempty" doc:"The name at that provider."`
	User             corev1.ObjectReference `json:"user,omitzero" doc:"The user's name and UID."`
	Extra            map[string]string      `json:"extra,omitempty" doc:"What else the provider has told."`
}

// SignsInAs reports whether i and u name each other, as a mapping requires.
func (i *Identity) SignsInAs(u *User) bool {
	return i.User.Name == u.Name && i.User.UID == u.UID && slices.Contains(u.Identities, i.Name)
}

// Group is a set of users that roles can be bound to.
type Group struct {
	_                 struct{} `doc:"A set of users. It counts for those who sign in with an OAuth token."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Users []string `json:"users,omitempty" doc:"The names of its members."`
}

// Clients reach the stored kinds.
type Clients struct {
	Users      installers.ResourceClient[User]
	Identities installers.ResourceClient[Identity]
	Groups     installers.ResourceClient[Group]
}

// NewClients returns clients with the rights of api.
func NewClients(api *installers.Client) Clients {
	return Clients{
		Users:      installers.ClientFor[User](api, APIVersion, "users"),
		Identities: installers.ClientFor[Identity](api, APIVersion, "identities"),
		Groups:     installers.ClientFor[Group](api, APIVersion, "groups"),
	}
}

// IdentityName returns the name of the Identity for a name at a provider.
func IdentityName(provider, name string) string { return provider + ":" + name }

// NameFaults returns what is wrong with the name of a user.
func NameFaults(name string) []string {
	if strings.HasPrefix(name, "b64:") {
		return content.IsPathSegmentName(name)
	}
	return PlainNameFaults(name)
}

// PlainNameFaults returns what is wrong with the name of a group or a provider. The
// ban on colons keeps system: names, such as system:masters, out of reach.
func PlainNameFaults(name string) []string {
	switch {
	case name == "":
		return []string{"may not be empty"}
	case name == "~":
		return []string{`may not be "~"`}
	case strings.Contains(name, ":"):
		return []string{`may not contain ":"`}
	}
	return content.IsPathSegmentName(name)
}
