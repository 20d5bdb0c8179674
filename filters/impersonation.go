package filters

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
)

const (
	impersonatePrefix = "Impersonate-"
	impersonateUser   = impersonatePrefix + "User"
	impersonateGroup  = impersonatePrefix + "Group"
	impersonateUID    = impersonatePrefix + "Uid"
	impersonateExtra  = impersonatePrefix + "Extra-"
)

// Impersonation lets a user act as the one whom the Impersonate-* headers
// describe, if authorize allows the verb "impersonate" on each part of that
// identity. It removes those headers from the request.
func Impersonation(authorize Authorizer) Filter {
	return func(next http.Handler) http.Handler {
		return withUser(func(w http.ResponseWriter, r *http.Request, info *request.Info) {
			target, err := takeTarget(r.Header)
			if err != nil {
				request.Fail(w, err)
				return
			}
			if target == nil {
				next.ServeHTTP(w, r)
				return
			}
			for _, part := range partsOf(target) {
				part.User, part.Verb = info.User, "impersonate"
				if err := authorize.throughout(r.Context(), info, part); err != nil {
					request.Fail(w, err)
					return
				}
			}
			if namespace, _, ok := identity.ServiceAccount(target.Name); ok && len(target.Groups) == 0 {
				target.Groups = identity.ServiceAccountGroups(namespace)
			}
			if scopes, confined := info.User.Extra[request.ExtraScopes]; confined { // or it could shed them
				target.Extra = maps.Collect(maps.All(target.Extra))
				target.Extra[request.ExtraScopes] = scopes
			}
			info.Impersonator, info.User = info.User, identity.Complete(target)
			next.ServeHTTP(w, r)
		})
	}
}

// takeTarget removes the impersonation headers, and returns the user whom they
// describe, or nil.
func takeTarget(header http.Header) (*request.User, error) {
	var names []string
	for name := range header {
		if strings.HasPrefix(name, impersonatePrefix) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, nil
	}
	if len(header[impersonateUser]) > 1 || len(header[impersonateUID]) > 1 {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("send %s and %s at most once each", impersonateUser, impersonateUID))
	}
	target := &request.User{Name: header.Get(impersonateUser), UID: header.Get(impersonateUID), Groups: header[impersonateGroup]}
	for _, name := range names {
		if encoded, ok := strings.CutPrefix(name, impersonateExtra); ok {
			key, err := url.PathUnescape(strings.ToLower(encoded))
			if err != nil || key == "" {
				return nil, apierrors.NewBadRequest(fmt.Sprintf("the header %s must end in a percent-encoded key", name))
			}
			if target.Extra == nil {
				target.Extra = map[string][]string{}
			}
			target.Extra[key] = append(target.Extra[key], header[name]...)
		}
		delete(header, name)
	}
	switch {
	case target.Name != "":
		return target, nil
	case target.UID != "" || target.Groups != nil || target.Extra != nil:
		return nil, apierrors.NewBadRequest("impersonating a group, a UID or an extra field needs a user too; send " + impersonateUser)
	}
	return nil, nil
}

// partsOf returns the objects on which acting as target takes a right.
func partsOf(target *request.User) []Access {
	const authentication = "authentication.k8s.io"
	parts := []Access{{Resource: "users", Name: target.Name}}
	if namespace, name, ok := identity.ServiceAccount(target.Name); ok {
		parts[0] = Access{Resource: "serviceaccounts", Namespace: namespace, Name: name}
	}
	for _, group := range target.Groups {
		parts = append(parts, Access{Resource: "groups", Name: group})
	}
	for _, key := range slices.Sorted(maps.Keys(target.Extra)) {
		for _, value := range target.Extra[key] {
			parts = append(parts, Access{Group: authentication, Version: "v1", Resource: "userextras", Subresource: key, Name: value})
		}
	}
	if target.UID != "" {
		parts = append(parts, Access{Group: authentication, Version: "v1", Resource: "uids", Name: target.UID})
	}
	return parts
}
