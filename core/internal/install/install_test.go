package install

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/installers"
)

func newSet(t *testing.T, env *registrytest.Env) *Set {
	t.Helper()
	s, err := New(t.Context(), Config{
		Store: env.Store, Catalog: env.Catalog, Log: env.Log,
		SetAuthenticators: func(string, []installers.Authenticator) error { return nil },
		Reserved:          func(path string) bool { return path == "/healthz" },
	})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func plugin(name string, fill func(*installers.Container)) Request {
	return Request{
		Source: catalog.Source{Origin: catalog.Plugin, Name: name},
		Installer: installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
			fill(c)
			return nil, nil
		}),
	}
}

// knots is a plugin of one kind, as edit leaves it.
func knots(name string, edit func(*installers.Resource)) Request {
	r := installers.Resource{Group: "example.com", Kind: "Knot", Plural: "knots", Versions: []installers.Version{version("v1", `{"type":"object"}`)}}
	if edit != nil {
		edit(&r)
	}
	return plugin(name, func(c *installers.Container) { c.Resources = append(c.Resources, r) })
}

func version(name, schema string) installers.Version {
	return installers.Version{Name: name, Format: installers.Format{Schema: func() ([]byte, error) { return []byte(schema), nil }}}
}

func expect(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Fatalf("error = %v, want %q", err, want)
	}
}

func TestInstall_RefusesAnUpgradeThatStrandsObjects(t *testing.T) {
	for want, edit := range map[string]func(*installers.Resource){
		"drops the version example.com/v1": func(r *installers.Resource) { r.Versions[0].Name = "v2" },
		"its scope differs":                func(r *installers.Resource) { r.Namespaced = true },
		"have the kind Knot":               func(r *installers.Resource) { r.Kind = "Hitch" },
		"drops knots.example.com":          func(r *installers.Resource) { r.Plural = "hitches" },
		"no longer stored": func(r *installers.Resource) {
			r.Virtual = &installers.Storage{Delete: func(context.Context, installers.Request) error { return nil }}
		},
	} {
		t.Run(want, func(t *testing.T) {
			env := registrytest.New(t)
			s := newSet(t, env)
			for _, harmless := range []Request{knots("a", nil), knots("a", edit), knots("a", nil)} {
				expect(t, s.Install(t.Context(), harmless), "")
			}
			reef := env.Create("{apiVersion: example.com/v1, kind: Knot, metadata: {name: reef}}")

			expect(t, s.Install(t.Context(), knots("a", edit)), want)
			expect(t, newSet(t, env).Install(t.Context(), knots("a", edit)), want)
			_, err := env.Registry.Get(t.Context(), env.Ref(reef))
			expect(t, err, "")
		})
	}
}

func TestInstall_KeepsAGroupForItsOwnerUntilReleased(t *testing.T) {
	env, ctx := registrytest.New(t), t.Context()
	s := newSet(t, env)
	expect(t, s.Install(ctx, knots("a", nil)), "")
	expect(t, s.Uninstall(ctx, knots("a", nil).Source), "")

	s = newSet(t, env) // as after a restart
	expect(t, s.Install(ctx, knots("b", nil)), `belongs to plugin "a"`)
	if owner, taken := s.GroupOwner("example.com"); !taken || owner != `plugin "a"` {
		t.Errorf("GroupOwner = %s, %t", owner, taken)
	}
	expect(t, s.Release(ctx, "a"), "")
	expect(t, s.Install(ctx, knots("b", nil)), "")
	expect(t, s.Install(ctx, knots("c", func(r *installers.Resource) { r.Group = "coordination.k8s.io" })), "is in use by")
}

func TestInstall_SettlesAGroupWithAnotherServer(t *testing.T) {
	env, ctx := registrytest.New(t), t.Context()
	first, same, rival := newSet(t, env), newSet(t, env), newSet(t, env)
	expect(t, first.Install(ctx, knots("a", nil)), "")
	expect(t, same.Install(ctx, knots("a", nil)), "")
	expect(t, same.Uninstall(ctx, knots("a", nil).Source), "")
	expect(t, rival.Install(ctx, knots("b", nil)), `belongs to plugin "a"`)
}

func TestInstall_WritesNothingForWhatItKnows(t *testing.T) {
	env, ctx := registrytest.New(t), t.Context()
	expect(t, newSet(t, env).Install(ctx, knots("a", nil)), "")
	before, _ := env.Store.Version(ctx)
	expect(t, newSet(t, env).Install(ctx, knots("a", nil)), "")
	if after, _ := env.Store.Version(ctx); after != before {
		t.Errorf("the store went from %d to %d", before, after)
	}
}

func TestInstall_NamesWhatIsWrongAndCleansUp(t *testing.T) {
	route := func(path string) func(*installers.Container) {
		return func(c *installers.Container) {
			c.Routes = []installers.Route{{Path: path, Handler: http.NotFoundHandler()}}
		}
	}
	for want, fill := range map[string]func(*installers.Container){
		"is the server's own": route("/healthz"),
		"needs a plain path":  route("/a/../b"),
		"cannot be a pattern": route("/a/{name}"),
		"needs a Handler":     func(c *installers.Container) { c.Routes = []installers.Route{{Path: "/a"}} },
		"needs a Name and Run": func(c *installers.Container) {
			c.Tasks = []installers.Task{{Name: "idle"}}
		},
		"Mutate or Validate": func(c *installers.Container) {
			c.Admission = []installers.Admission{{Name: "idle", Resources: []schema.GroupResource{{Resource: "*"}}}}
		},
		"version v1": func(c *installers.Container) {
			c.Resources = []installers.Resource{{Group: "example.com", Kind: "Knot", Plural: "knots", Versions: []installers.Version{version("v1", `{"type":"rope"}`)}}}
		},
	} {
		t.Run(want, func(t *testing.T) {
			var cleaned []int
			s := newSet(t, registrytest.New(t))
			expect(t, s.Install(t.Context(), plugin("a", func(c *installers.Container) {
				fill(c)
				for i := range 2 {
					c.Cleanups = append(c.Cleanups, func(context.Context) error { cleaned = append(cleaned, i); return nil })
				}
			})), want)
			if !slices.Equal(cleaned, []int{1, 0}) || len(s.Owners()) > 0 {
				t.Errorf("cleanups ran as %v, and the owners are %v", cleaned, s.Owners())
			}
		})
	}
}

func TestInstall_EndsTheOldTasksBeforeTheNewOnesStart(t *testing.T) {
	env, steps := registrytest.New(t), make(chan string, 8)
	s := newSet(t, env)
	env.Go(s.RunTasks)
	install := func(name string) {
		expect(t, s.Install(t.Context(), plugin("a", func(c *installers.Container) {
			c.Tasks = []installers.Task{{Name: name, Run: func(ctx context.Context) error {
				steps <- name + " starts"
				<-ctx.Done()
				steps <- name + " ends"
				return errors.New("interrupted")
			}}}
			c.Cleanups = append(c.Cleanups, func(context.Context) error { steps <- name + " cleans up"; return nil })
		})), "")
	}
	install("old")
	got := []string{<-steps}
	install("new")
	got = append(got, <-steps, <-steps, <-steps)
	if want := []string{"old starts", "old ends", "old cleans up", "new starts"}; !slices.Equal(got, want) {
		t.Errorf("steps = %q, want %q", got, want)
	}
}
