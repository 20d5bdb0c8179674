package work

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"net/http"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
)

//go:embed definition.json
var definition []byte

const (
	definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	rbac        = "/apis/rbac.authorization.k8s.io/v1"
	// Path is where the widgets are.
	Path = "/apis/" + group + "/v1/namespaces/default/widgets"
)

// Install defines widgets on a running server, and grants them to its user.
func Install(ctx context.Context, s *server.Server) (*Widgets, error) {
	admin, err := s.Dial(ctx, server.Admin)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	role := `{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":"bench"},` +
		`"rules":[{"apiGroups":["` + group + `"],"resources":["*"],"verbs":["get","list","watch","create","patch"]}]}`
	for _, r := range []client.Request{client.Post(definitions, definition), client.Post(rbac+"/clusterroles", []byte(role)), Binding("bench", server.User)} {
		if _, err := admin.Do(ctx, r); err != nil {
			return nil, err
		}
	}
	w := &Widgets{bare: s.Bare}
	if w.Client, err = s.Dial(ctx, server.User); err != nil {
		return nil, err
	}
	return w, client.Await(ctx, func() error { _, err := w.Client.Get(ctx, Path); return err })
}

// Binding returns the request that grants a user the widgets.
func Binding(name, user string) client.Request {
	return client.Post(rbac+"/namespaces/default/rolebindings", fmt.Appendf(nil,
		`{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"RoleBinding","metadata":{"name":%q},`+
			`"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"bench"},`+
			`"subjects":[{"apiGroup":"rbac.authorization.k8s.io","kind":"User","name":%q}]}`, name, user))
}

// CheckGuards shows that RBAC and validation are on, so that no figure is won without them.
func (w *Widgets) CheckGuards(ctx context.Context) error {
	if w.bare {
		return nil
	}
	invalid := client.Post(Path, bytes.Replace(widget(len(w.serials), 0), []byte(`"mtu":1500`), []byte(`"mtu":1`), 1))
	invalid.Want = http.StatusUnprocessableEntity
	forbidden := client.Request{Path: "/apis/" + group + "/v1/namespaces/kube-system/widgets", Want: http.StatusForbidden}
	for _, r := range []client.Request{invalid, forbidden} {
		if _, err := w.Client.Do(ctx, r); err != nil {
			return err
		}
	}
	return nil
}
