// Package kittest serves OpenShift areas inside a test, with the default roles.
package kittest

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/bootstrap"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

// Server is a running server. Its Client is the administrator's.
type Server struct{ *coretest.Server }

// Start serves the areas, and returns once the default roles are in place.
func Start(t testing.TB, areas ...installers.APIInstaller) Server {
	t.Helper()
	return StartConfig(t, core.Config{Installers: areas})
}

// StartConfig is Start for any configuration.
func StartConfig(t testing.TB, cfg core.Config) Server {
	t.Helper()
	var due []installers.Resource
	areas := kit.All(append(slices.Clone(cfg.Installers), bootstrap.New(bootstrap.Config{}))...)
	cfg.Installers = []installers.APIInstaller{installers.APIInstallFunc(func(ctx context.Context, c *installers.Container) ([]string, error) {
		lines, err := areas.InstallAPI(ctx, c)
		due = slices.DeleteFunc(slices.Clone(c.Resources), func(r installers.Resource) bool { return r.MinRole == "" })
		return lines, err
	})}
	s := Server{coretest.StartConfig(t, cfg)}
	s.AwaitDefaults(t, due...)
	return s
}

// AwaitDefaults waits until bootstrap is done, and the roles view, edit and admin are
// in force with all their rules, those for the given resources included.
func (s Server) AwaitDefaults(t testing.TB, due ...installers.Resource) {
	t.Helper()
	s.awaitNote(t, "bootstrap")
	coretest.Eventually(t, func() error {
		var roles rbacv1.ClusterRoleList
		if err := s.Client().Call(t.Context(), http.MethodGet, "/apis/rbac.authorization.k8s.io/v1/clusterroles", nil, &roles); err != nil {
			return err
		}
		return checkGathered(roles.Items, due)
	})
	// A list can show a rule before the authorizer has it. A review waits for that.
	reviews := installers.ClientFor[authorizationv1.SelfSubjectAccessReview](s.Client(), "authorization.k8s.io/v1", "selfsubjectaccessreviews")
	question := authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "namespaces"}}
	if _, err := reviews.Create(t.Context(), &authorizationv1.SelfSubjectAccessReview{Spec: question}); err != nil {
		t.Fatal(err)
	}
}

// checkGathered returns what the aggregated roles have yet to get. Each is written by itself.
func checkGathered(roles []rbacv1.ClusterRole, due []installers.Resource) error {
	rules := map[installers.Role][]rbacv1.PolicyRule{}
	for _, role := range roles {
		rules[installers.Role(role.Name)] = role.Rules
	}
	may := func(role installers.Role, verb string, r installers.Resource) bool {
		return slices.ContainsFunc(rules[role], func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.APIGroups, r.Group) && slices.Contains(rule.Resources, r.Plural) && slices.Contains(rule.Verbs, verb)
		})
	}
	for _, r := range due {
		if !may(r.MinRole, "watch", r) || !may(installers.RoleAdmin, "deletecollection", r) {
			return fmt.Errorf("%s may not read %s, or admin may not write them", r.MinRole, r.GroupResource())
		}
	}
	for _, whole := range []installers.Role{installers.RoleView, installers.RoleEdit, installers.RoleAdmin} {
		for _, part := range roles {
			for _, rule := range part.Rules {
				held := func(other rbacv1.PolicyRule) bool { return reflect.DeepEqual(rule, other) }
				if part.Labels[rbacv1.GroupName+"/aggregate-to-"+string(whole)] == "true" && !slices.ContainsFunc(rules[whole], held) {
					return fmt.Errorf("%s lacks a rule of %s", whole, part.Name)
				}
			}
		}
	}
	return nil
}

// AwaitProject waits until a namespace has its service accounts and their bindings.
func (s Server) AwaitProject(t testing.TB, name string) {
	t.Helper()
	namespace, err := installers.ClientFor[corev1.Namespace](s.Client(), "v1", "namespaces").Get(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	s.awaitNote(t, "project-"+string(namespace.UID))
}

func (s Server) awaitNote(t testing.TB, name string) {
	t.Helper()
	coretest.Eventually(t, func() error {
		_, err := installers.ClientFor[corev1.ConfigMap](s.Client(), "v1", "configmaps").In("openshift-infra").Get(t.Context(), name)
		return err
	})
}

// As returns a client that acts as a user, who is in system:authenticated too.
func (s Server) As(user string, groups ...string) *installers.Client {
	return installers.NewClient(impersonator{s.Client(), user, groups})
}

// WithToken returns a client that comes over the network, with a bearer token.
func (s Server) WithToken(token string) *installers.Client {
	return installers.NewClient(bearer{s, token})
}

// Project creates a namespace, and gives admins the role admin in it.
func (s Server) Project(t testing.TB, name string, admins ...string) {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := installers.ClientFor[corev1.Namespace](s.Client(), "v1", "namespaces").Create(t.Context(), namespace); err != nil {
		t.Fatal(err)
	}
	s.AwaitProject(t, name)
	for _, user := range admins {
		s.Grant(t, name, "admin", user)
	}
}

// Grant gives a user a ClusterRole in a namespace.
func (s Server) Grant(t testing.TB, namespace, role, user string) {
	t.Helper()
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role + "-" + user, Namespace: namespace},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}},
	}
	if _, err := installers.ClientFor[rbacv1.RoleBinding](s.Client(), rbacv1.SchemeGroupVersion.String(), "rolebindings").Create(t.Context(), binding); err != nil {
		t.Fatal(err)
	}
}

type impersonator struct {
	admin  http.RoundTripper
	user   string
	groups []string
}

func (i impersonator) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Impersonate-User", i.user)
	for _, group := range i.groups {
		req.Header.Add("Impersonate-Group", group)
	}
	return i.admin.RoundTrip(req)
}

type bearer struct {
	server Server
	token  string
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host, req.Host = "https", strings.TrimPrefix(b.server.URL(), "https://"), ""
	req.Header.Set("Authorization", "Bearer "+b.token)
	return b.server.HTTPClient().Transport.RoundTrip(req)
}
