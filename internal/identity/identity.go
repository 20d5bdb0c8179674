// Package identity holds Kubernetes' conventions for the names and groups of users.
package identity

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/filters/request"
)

const (
	serviceAccountPrefix = "system:serviceaccount:"
	peerPrefix           = "system:peer:"
)

// Server is the user name under which the server acts by itself, as in Kubernetes.
const Server = "system:apiserver"

// CredentialID is the key in User.Extra that tells one user's credentials apart.
const CredentialID = "authentication.kubernetes.io/credential-id"

// ServiceAccountName returns the user name of a ServiceAccount.
func ServiceAccountName(namespace, name string) string {
	return serviceAccountPrefix + namespace + ":" + name
}

// ServiceAccountGroups returns the groups of a namespace's ServiceAccounts.
func ServiceAccountGroups(namespace string) []string {
	return []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}
}

// ServiceAccount returns the ServiceAccount that a user name stands for, if any.
func ServiceAccount(user string) (namespace, name string, ok bool) {
	rest, ok := strings.CutPrefix(user, serviceAccountPrefix)
	if !ok {
		return "", "", false
	}
	namespace, name, _ = strings.Cut(rest, ":")
	if len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", "", false
	}
	return namespace, name, true
}

// Peer returns the user that another server of the site calls as.
func Peer(name string) *request.User {
	return &request.User{Name: peerPrefix + name, Groups: []string{"system:peers"}}
}

// Complete returns user with the group that says whether it has signed in. It
// copies user only if that group is missing. A peer is left out of it, or joining
// a site would bring whatever each server grants to all of its own users.
func Complete(user *request.User) *request.User {
	if strings.HasPrefix(user.Name, peerPrefix) {
		return user
	}
	group := request.GroupAuthenticated
	if user.Name == request.Anonymous {
		group = request.GroupUnauthenticated
	}
	if slices.Contains(user.Groups, group) || slices.Contains(user.Groups, request.GroupUnauthenticated) {
		return user
	}
	completed := *user
	completed.Groups = append(slices.Clip(user.Groups), group)
	return &completed
}

// PluginName returns the user name under which a plugin calls the API.
func PluginName(plugin string) string { return "system:plugin:" + plugin }
