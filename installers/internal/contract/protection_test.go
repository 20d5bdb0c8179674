package contract

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
)

func (s *suite) aKindIsEncrypted(t *testing.T) {
	s.expect(t, send("POST", api+"/lighthouses", "metadata: {name: fastnet, annotations: {keeper: captain-nemo}}"), 201, "captain-nemo")
	file, err := os.ReadFile(filepath.Join(s.server.DataDir, "store.db"))
	must(t, err)
	if name, keeper := bytes.Contains(file, []byte("fastnet")), bytes.Contains(file, []byte("captain-nemo")); !name || keeper {
		t.Errorf("the store's file shows the name: %v, and the annotation: %v", name, keeper)
	}
}

func (s *suite) aKindJoinsTheDefaultRoles(t *testing.T) {
	for _, role := range []string{"view", "edit"} {
		_, err := installers.ClientFor[rbacv1.RoleBinding](s.admin, "rbac.authorization.k8s.io/v1", "rolebindings").In("default").Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: "User", Name: "may-" + role}},
		})
		must(t, err)
	}
	s.await(t, call{user: "may-edit", method: "GET", path: boats}, 200)
	s.expect(t, call{user: "may-view", method: "GET", path: boats}, 403)
}
