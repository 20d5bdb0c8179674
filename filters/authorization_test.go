package filters_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

func TestAuthorization_SaysWhoCouldNotDoWhat(t *testing.T) {
	s := serve(t, filters.Authentication(tokenIsName)(filters.Authorization(allowIf(isAdmin))(answer(ok))))
	for _, tc := range []struct{ method, path, message, details string }{
		{"GET", configMaps, `configmaps is forbidden: User "ann" cannot list resource "configmaps" in API group "" in the namespace "lab"`, "/configmaps/"},
		{
			"PUT", "/apis/net.example.com/v1/interfaces/lan/status",
			`interfaces.net.example.com "lan" is forbidden: User "ann" cannot update resource "interfaces/status" in API group "net.example.com" at the cluster scope`,
			"net.example.com/interfaces/lan",
		},
		{"POST", "/controllers", `forbidden: User "ann" cannot post path "/controllers"`, "//"},
	} {
		status := s.send(tc.method, tc.path, nil, as("ann")).fails(403, "")
		if d := status.Details; status.Message != tc.message || d.Group+"/"+d.Kind+"/"+d.Name != tc.details {
			t.Errorf("%s %s = %q with %+v, want %q with %s", tc.method, tc.path, status.Message, d, tc.message, tc.details)
		}
		s.send(tc.method, tc.path, nil, as("admin")).says("ok")
	}
}

func TestAuthorization_RefusesUnlessPlainlyAllowed(t *testing.T) {
	for want, tc := range map[string]struct {
		decision filters.Decision
		err      error
	}{
		`cannot get path "/"`:     {},
		`"/": not on Sundays`:     {decision: filters.Decision{Reason: "not on Sundays"}},
		`"/": on the deny list`:   {decision: filters.Decision{Allowed: true, Denied: true, Reason: "on the deny list"}},
		`"/": policy is not read`: {decision: filters.Decision{Allowed: true}, err: errors.New("policy is not read")},
	} {
		authorize := func(context.Context, filters.Access) (filters.Decision, error) { return tc.decision, tc.err }
		serve(t, filters.Authentication(tokenIsName)(filters.Authorization(authorize)(answer(ok)))).get("/").fails(403, want)
	}
}

func TestAuthorization_RefusesWhatAuthenticationHasNotSeen(t *testing.T) {
	anyone := allowIf(func(filters.Access) bool { return true })
	for _, filter := range []filters.Filter{filters.Authorization(anyone), filters.Impersonation(anyone)} {
		serve(t, filter(answer(ok))).get("/").fails(403, "Authentication filter")
		serve(t, filters.Context(filters.ContextConfig{})(filter(answer(ok)))).get("/").fails(403, "Authentication filter")
	}
}

func TestNamespacing_AuthorizesANamespaceInItself(t *testing.T) {
	isProject := func(i *request.Info) bool { return i.Resource == "projects" }
	s := serve(t, filters.Namespacing(isProject)(answer(func(r *http.Request) string { return request.From(r.Context()).AuthorizedIn })))
	for path, want := range map[string]string{
		configMaps:                                         "lab",
		"/api/v1/namespaces/lab":                           "lab",
		"/api/v1/namespaces/lab/finalize":                  "lab",
		"/apis/p.test/v1/projects/lab":                     "lab",
		"/apis/p.test/v1/namespaces/other/projects/lab":    "other",
		"/apis/p.test/v1/namespaces/lab":                   "",
		"/apis/p.test/v1/widgets/lab":                      "",
		"/api/v1/namespaces":                               "",
		"/api/v1/namespaces?fieldSelector=metadata.name=a": "",
		"/api/v1/watch/namespaces/lab":                     "",
		"/version":                                         "",
	} {
		if got := s.get(path).is(200).body; got != want {
			t.Errorf("%s is authorized in %q, want %q", path, got, want)
		}
	}
}
