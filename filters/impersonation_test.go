package filters_test

import (
	"net/http"
	"testing"

	"github.com/outrigger-project/outrigger/filters"
)

func impersonating(t *testing.T, p protocol, rule func(filters.Access) bool) site {
	return p.serve(t, filters.Authentication(tokenIsName)(filters.Impersonation(allowIf(rule))(answer(whoAmI))))
}

func TestImpersonation_ReplacesTheWholeIdentity(t *testing.T) {
	const agent = "system:serviceaccount:lab:agent"
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := impersonating(t, p, isAdmin)
		for want, headers := range map[string][]string{
			"{admin  [system:authenticated] map[]}":              nil,
			"{ann  [system:authenticated] map[]}":                {"Impersonate-User: ann"},
			"{system:anonymous  [system:unauthenticated] map[]}": {"Impersonate-User: system:anonymous"},
			"{ann u1 [a b system:authenticated] map[example.com/scope:[x y]]}": {
				"Impersonate-User: ann", "Impersonate-Uid: u1", "Impersonate-Group: a", "Impersonate-Group: b",
				"Impersonate-Extra-Example.com%2FScope: x", "Impersonate-Extra-Example.com%2FScope: y",
			},
			"{" + agent + "  [system:serviceaccounts system:serviceaccounts:lab system:authenticated] map[]}": {"Impersonate-User: " + agent},
			"{" + agent + "  [a system:authenticated] map[]}":                                                 {"Impersonate-User: " + agent, "Impersonate-Group: a"},
		} {
			s.get("/", append(headers, as("admin"))...).says(want)
		}
	})
}

func TestImpersonation_NeedsARightForEachPart(t *testing.T) {
	for lacking, want := range map[string]string{
		"ann": `User "admin" cannot impersonate resource "users" in API group "" at the cluster scope`,
		"b":   `groups "b" is forbidden`,
		"u1":  `resource "uids" in API group "authentication.k8s.io"`,
		"y":   `resource "userextras/scope" in API group "authentication.k8s.io"`,
	} {
		impersonating(t, 2, func(a filters.Access) bool { return a.Name != lacking }).get("/", as("admin"),
			"Impersonate-User: ann", "Impersonate-Uid: u1", "Impersonate-Group: a", "Impersonate-Group: b",
			"Impersonate-Extra-Scope: x", "Impersonate-Extra-Scope: y").fails(403, want)
	}
	impersonating(t, 2, func(a filters.Access) bool { return a.Resource == "users" }).
		get("/", as("admin"), "Impersonate-User: system:serviceaccount:lab:agent").
		fails(403, `serviceaccounts "agent" is forbidden: User "admin" cannot impersonate resource "serviceaccounts" in API group "" in the namespace "lab"`)
}

func TestImpersonation_RefusesAnUnclearIdentity(t *testing.T) {
	s := impersonating(t, 2, isAdmin)
	for _, tc := range [][]string{
		{"needs a user too", "Impersonate-Group: a"},
		{"needs a user too", "Impersonate-Uid: u1"},
		{"needs a user too", "Impersonate-Extra-Scope: x"},
		{"at most once", "Impersonate-User: ann", "Impersonate-User: bob"},
		{"percent-encoded key", "Impersonate-User: ann", "Impersonate-Extra-%zz: x"},
		{"percent-encoded key", "Impersonate-User: ann", "Impersonate-Extra-: x"},
	} {
		s.get("/", append(tc[1:], as("admin"))...).fails(http.StatusBadRequest, tc[0])
	}
}
