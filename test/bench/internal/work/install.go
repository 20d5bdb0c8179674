package work

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"strings"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
)

//go:embed definition.json
var definition []byte

const (
	definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	rbac        = "/apis/rbac.authorization.k8s.io/v1"
	inDefault   = "/apis/" + group + "/v1/namespaces/default/"
	// Path is where the widgets are.
	Path = inDefault + "widgets"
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
	for _, r := range []client.Request{client.Post(definitions, definition), client.Post(rbac+"/clusterroles", []byte(role)), Bind(server.User, false)} {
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

// Define returns the request for one more CRD, which differs from that of widgets only by its names.
func Define(i int) client.Request {
	text := strings.NewReplacer("widgets", gadgets(i), "Widget", fmt.Sprint("Gadget", i)).Replace(string(definition))
	return client.Post(definitions, []byte(text))
}

// DefinitionPath is where the CRD of Define is.
func DefinitionPath(i int) string { return definitions + "/" + gadgets(i) + "." + group }

// GadgetsPath is where that CRD's objects are.
func GadgetsPath(i int) string { return inDefault + gadgets(i) }

func gadgets(i int) string { return fmt.Sprint("gadgets", i) }

// Bind returns the request that grants a user the widgets and gadgets: in the namespace default, or everywhere.
func Bind(user string, everywhere bool) client.Request {
	path, kind := rbac+"/namespaces/default/rolebindings", "RoleBinding"
	if everywhere {
		path, kind = rbac+"/clusterrolebindings", "ClusterRoleBinding"
	}
	return client.Post(path, fmt.Appendf(nil,
		`{"apiVersion":"rbac.authorization.k8s.io/v1","kind":%q,"metadata":{"name":%[2]q},`+
			`"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"bench"},`+
			`"subjects":[{"apiGroup":"rbac.authorization.k8s.io","kind":"User","name":%[2]q}]}`, kind, user))
}

// Forbidden returns a request that RBAC must refuse the user.
func Forbidden() client.Request {
	return client.Request{Path: "/api/v1/namespaces/default/secrets", Want: http.StatusForbidden}
}

// CheckGuards shows that RBAC and validation are on, so that no figure is won without them.
func (w *Widgets) CheckGuards(ctx context.Context) error {
	if w.bare {
		return nil
	}
	if _, err := w.Client.Do(ctx, Forbidden()); err != nil {
		return err
	}
	invalid := client.Post(Path, bytes.Replace(widget(len(w.serials), 0), []byte(`"mtu":1500`), []byte(`"mtu":1`), 1))
	invalid.Want = http.StatusUnprocessableEntity
	_, err := w.Client.Do(ctx, invalid)
	return err
}
