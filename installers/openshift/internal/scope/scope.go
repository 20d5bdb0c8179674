// Package scope turns OAuth scopes into the roles that confine a credential.
package scope

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/filters/request"
)

// Full confines nothing.
const Full = "user:full"

// Extra returns the request.User.Extra of a credential with these scopes. No scopes
// are the same as Full. It fails on any scope that the server would not enforce.
func Extra(scopes []string) (map[string][]string, error) {
	roles := []string{"system:discovery", "system:oauth-token-deleter"}
	for _, scope := range scopes {
		name, namespace, isRole := Role(scope)
		switch {
		case scope == Full:
		case slices.Contains([]string{"user:info", "user:check-access", "user:list-projects", "user:list-scoped-projects"}, scope):
			roles = append(roles, "system:scope:"+scope)
		case isRole && namespace == "*":
			roles = append(roles, name)
		case isRole:
			roles = append(roles, namespace+"/"+name)
		default:
			return nil, fmt.Errorf("the scope %q is unknown; use user:full, user:info, user:check-access, "+
				"user:list-projects, user:list-scoped-projects or role:CLUSTERROLE:NAMESPACE", scope)
		}
	}
	if len(scopes) == 0 || slices.Contains(scopes, Full) {
		return nil, nil
	}
	return map[string][]string{request.ExtraScopes: roles}, nil
}

// Role reads role:NAME:NAMESPACE. The name may hold colons, and the namespace be *.
func Role(scope string) (name, namespace string, ok bool) {
	rest, ok := strings.CutPrefix(scope, "role:")
	colon := strings.LastIndexByte(rest, ':')
	if !ok || colon < 1 {
		return "", "", false
	}
	name, namespace = rest[:colon], rest[colon+1:]
	return name, namespace, len(content.IsPathSegmentName(name)) == 0 && (namespace == "*" || len(validation.IsDNS1123Label(namespace)) == 0)
}
