package catalog_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/installers"
)

type (
	object   = unstructured.Unstructured
	resource = installers.Resource
	storage  = installers.Storage
)

// The catalog looks only at which functions are set.

func get(context.Context, installers.Request) (*object, error)             { return nil, nil }
func update(context.Context, installers.Request, *object) (*object, error) { return nil, nil }
func convert(context.Context, []*object, string) ([]*object, error)        { return nil, nil }
func reconcile(context.Context, *object) error                             { return nil }

func watch(context.Context, installers.Request, func(installers.WatchEvent) error) error { return nil }

func list(context.Context, installers.Request) (*unstructured.UnstructuredList, error) {
	return nil, nil
}

func TestCatalog_RefusesADescriptionThatIsIncompleteOrWouldBeIgnored(t *testing.T) {
	ports := describe("Port", "v1")
	column := func(c installers.Column) func(*resource) {
		return func(r *resource) { r.Versions[0].Columns = []installers.Column{c} }
	}
	sub := func(sub installers.Subresource) func(*resource) {
		return func(r *resource) { r.Versions[0].Status, r.Subresources = true, []installers.Subresource{sub} }
	}
	for want, spoil := range map[string]func(*resource){
		"Group: Invalid":      func(r *resource) { r.Group = "Net/test" },
		"Kind: Invalid":       func(r *resource) { r.Kind = "" },
		"Plural: Invalid":     func(r *resource) { r.Plural = "Links" },
		"ShortNames: Invalid": func(r *resource) { r.ShortNames = []string{"l.k"} },
		"NameRule":            func(r *resource) { r.NameRule = "Any" },

		"MinRole: Forbidden":   func(r *resource) { r.MinRole = "View" },
		"Encrypted: Forbidden": func(r *resource) { r.Encrypted, r.Virtual = true, &storage{Get: get} },

		"at least one version":   func(r *resource) { r.Versions = nil },
		"Versions.Name: Invalid": func(r *resource) { r.Versions[0].Name = "1.0" },
		"v1 is there twice":      func(r *resource) { r.Versions = append(r.Versions, r.Versions[0]) },
		"v1 needs a Schema":      func(r *resource) { r.Versions[0].Schema = nil },
		"not among the Versions": func(r *resource) { r.StorageVersion = "v2" },
		"MTU needs the type":     column(installers.Column{Name: "MTU", Type: "int", JSONPath: ".mtu"}),
		"MTU needs either":       column(installers.Column{Name: "MTU", Type: "integer"}),

		"must not be negative":          func(r *resource) { r.TTL = -1 },
		"needs Reconcile":               func(r *resource) { r.Hooks.Resync = time.Minute },
		"needs Status in every version": func(r *resource) { r.Hooks.Reconcile = reconcile },
		"needs Hooks.Convert":           func(r *resource) { r.StoredAs = ports.GroupResource() },
		"the same API version":          func(r *resource) { r.StoredAs, r.Hooks.Convert = ports.GroupResource(), convert },
		"leaves Reconcile":              func(r *resource) { r.StoredAs, r.Hooks.Convert, r.TTL = ports.GroupResource(), convert, 1 },
		"must name a stored resource":   func(r *resource) { r.StoredAs, r.Hooks.Convert = r.GroupResource(), convert },
		"same installer and scope":      func(r *resource) { r.StoredAs, r.Hooks.Convert, r.Namespaced = ports.GroupResource(), convert, true },

		"status is there twice": sub(installers.Subresource{Name: "status", Storage: storage{Get: get}}),
		"log needs a function":  sub(installers.Subresource{Name: "log"}),
		"log needs both":        sub(installers.Subresource{Name: "log", Format: ports.Versions[0].Format, Storage: storage{Get: get}}),
		"log cannot be listed":  sub(installers.Subresource{Name: "log", Storage: storage{List: list}}),

		"at least one function":    func(r *resource) { r.Virtual = &storage{} },
		"belongs in a subresource": func(r *resource) { r.Virtual = &storage{Connect: http.NotFoundHandler()} },
		"needs List":               func(r *resource) { r.Virtual = &storage{Watch: watch} },
		"rules out Hooks":          func(r *resource) { r.Virtual, r.Hooks.Finalize = &storage{Get: get}, reconcile },
		"rules out Status":         func(r *resource) { r.Virtual, r.Versions[0].Status = &storage{Get: get}, true },
	} {
		links := describe("Link", "v1")
		spoil(&links)
		if err := catalog.New(nil).Set(changes{plugin("a"): serving(ports, links)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}

func TestResource_HasTheVerbsThatItCanServe(t *testing.T) {
	for want, change := range map[string]func(*resource){
		"create delete deletecollection get list patch update watch": func(*resource) {},
		"create delete get list patch update watch":                  func(r *resource) { r.Conventions.NoDeleteCollection = true },

		"get patch update": func(r *resource) { r.Virtual = &storage{Get: get, Update: update} },
		"create update":    func(r *resource) { r.Virtual = &storage{Create: update, Update: update} },
		"list watch":       func(r *resource) { r.Virtual = &storage{List: list, Watch: watch} },
	} {
		links := describe("Link", "v1")
		links.Subresources = []installers.Subresource{{Name: "console", Storage: storage{Connect: http.NotFoundHandler()}}}
		change(&links)
		r := tableOf(t, links).Resources()[0]
		if got := strings.Join(r.Verbs(), " "); got != want {
			t.Errorf("verbs = %q, want %q", got, want)
		}
		if got := strings.Join(r.All[0].Subresource("console").Verbs(), " "); got != "create get" {
			t.Errorf("a stream's verbs = %q, want create and get", got)
		}
	}
}
