package rbac_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/rbac"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

type env struct {
	*controllertest.Env
	rbac *rbac.Authorizer
}

func test(t *testing.T, run func(env)) {
	t.Helper()
	controllertest.Test(t, func(base *controllertest.Env) { run(env{Env: base}.restart()) })
}

// restart returns an env with another registry and authorizer, on the same store.
func (e env) restart() env {
	base, stored := *e.Env, *e.Env.Env
	stored.Registry = registry.New(e.Store, e.Catalog, time.Now)
	base.Env = &stored
	authorizer, err := rbac.New(e.Context(), e.Store, stored.Registry, e.Log)
	e.Must(err)
	e.Start(authorizer.Run)
	return env{&base, authorizer}
}

// object returns the manifest for an id such as "Role lab/reader", with more
// metadata after a comma if need be.
func object(id, fields string) string {
	kind, name, _ := strings.Cut(id, " ")
	if namespace, rest, ok := strings.Cut(name, "/"); ok && !strings.Contains(namespace, ",") {
		name = rest + ", namespace: " + namespace
	}
	return `{apiVersion: rbac.authorization.k8s.io/v1, kind: ` + kind + `, metadata: {name: ` + name + `}, ` + fields + `}`
}

// put creates or replaces an object, as the server itself.
func (e env) put(id, fields string) *unstructured.Unstructured {
	e.Helper()
	obj, err := e.write(e.Context(), id, fields)
	e.Must(err)
	return obj
}

func (e env) write(ctx context.Context, id, fields string) (*unstructured.Unstructured, error) {
	obj := e.Parse(object(id, fields))
	result, err := e.Registry.Replace(ctx, e.Ref(obj), obj, registry.Options{})
	if err != nil {
		return nil, err
	}
	return result.Object, nil
}

func (e env) remove(id string) { e.Delete(e.Parse(object(id, "")), "") }

func binds(kind, role, user string) string {
	return `roleRef: {kind: ` + kind + `, name: ` + role + `}, subjects: [{kind: User, name: ` + user + `}]`
}

// grant gives ann rules in a namespace, or everywhere if that is empty.
func (e env) grant(namespace, rules string) {
	e.Helper()
	e.put("ClusterRole granted", `rules: [`+rules+`]`)
	if namespace == "" {
		e.put("ClusterRoleBinding granted", binds("ClusterRole", "granted", "ann"))
	} else {
		e.put("RoleBinding "+namespace+"/granted", binds("ClusterRole", "granted", "ann"))
	}
}

// user reads a name that has its groups after it, as in ann+staff.
func user(text string) *request.User {
	names := strings.Split(text, "+")
	return &request.User{Name: names[0], Groups: names[1:]}
}

// decide answers "USER VERB /PATH" or "USER VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAMESPACE[/NAME]]".
func (e env) decide(question string) filters.Decision {
	e.Helper()
	words := append(strings.Fields(question), "")
	a := filters.Access{User: user(words[0]), Verb: words[1]}
	if strings.HasPrefix(words[2], "/") {
		a.Path = words[2]
	} else {
		a.Resource, a.Subresource, _ = strings.Cut(words[2], "/")
		a.Resource, a.Group, _ = strings.Cut(a.Resource, ".")
		a.Namespace, a.Name, _ = strings.Cut(words[3], "/")
	}
	decision, err := e.rbac.Authorize(e.Context(), a)
	e.Must(err)
	return decision
}

func (e env) allows(questions ...string) { e.Helper(); e.answers(true, questions) }

func (e env) refuses(questions ...string) { e.Helper(); e.answers(false, questions) }

func (e env) answers(want bool, questions []string) {
	e.Helper()
	for _, question := range questions {
		if got := e.decide(question); got.Allowed != want {
			e.Errorf("%s: %+v, want allowed to be %t", question, got, want)
		}
	}
}

// reads is a rule that grants get on resources of the core group.
func reads(resources string) string {
	return `{verbs: [get], apiGroups: [""], resources: [` + resources + `]}`
}
