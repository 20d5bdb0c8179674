// Package kittest serves OpenShift areas inside a test, with the default roles.
package kittest

import (
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/bootstrap"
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
	cfg.Installers = append(cfg.Installers, bootstrap.New(bootstrap.Config{}))
	s := Server{coretest.StartConfig(t, cfg)}
	return s
}

// As returns a client that acts as a user, who is in system:authenticated too.
func (s Server) As(user string, groups ...string) *installers.Client {
	return installers.NewClient(impersonator{s.Client(), user, groups})
}

// Project creates a namespace, and gives admins the role admin in it.
func (s Server) Project(t testing.TB, name string, admins ...string) {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := installers.For[corev1.Namespace](s.Client(), "v1", "namespaces").Create(t.Context(), namespace); err != nil {
		t.Fatal(err)
	}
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
	if _, err := installers.For[rbacv1.RoleBinding](s.Client(), rbacv1.SchemeGroupVersion.String(), "rolebindings").Create(t.Context(), binding); err != nil {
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
