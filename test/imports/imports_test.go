package imports

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

const module = "github.com/outrigger-project/outrigger"

// paths are import paths, in which ./ stands for this module. One that ends in
// /... also takes in the packages below it.
type paths []string

func (p paths) match(path string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		root, below := strings.CutSuffix(pattern, "/...")
		return path == root || below && strings.HasPrefix(path, root+"/")
	})
}

// rule keeps the packages of from, but for the exempt, away from the banned
// ones, but for the allowed.
type rule struct {
	from, exempt    paths
	banned, allowed paths
	// direct permits what comes by way of another package.
	direct bool
}

func TestImports_FollowTheRules(t *testing.T) {
	g := load(t)
	for name, r := range map[string]rule{
		"the store knows nothing of Kubernetes or the server": {
			from:    paths{"./store/...", "./internal/crypt", "./internal/record"},
			banned:  paths{"./...", "k8s.io/..."},
			allowed: paths{"./store/...", "./internal/crypt", "./internal/record", "./internal/sealed", "./internal/atomicfile", "./internal/textfile"},
		},
		"only the store and its encryption know the bytes of a record": {
			from:   paths{"./..."},
			exempt: paths{"./store/...", "./internal/crypt"},
			banned: paths{"./internal/record"},
			direct: true,
		},
		"the store knows nothing of HTTP": {
			from:   paths{"./store/...", "./internal/crypt", "./internal/record"},
			banned: paths{"net/http"},
			direct: true, // etcd speaks gRPC, which needs it
		},
		"filters are handed functions": {
			from:    paths{"./filters/..."},
			banned:  paths{"./..."},
			allowed: paths{"./filters/...", "./internal/..."},
		},
		"installers know only what a request is": {
			from:    paths{"./installers/..."},
			exempt:  paths{"./installers/openshift/internal/kit/kittest"},
			banned:  paths{"./..."},
			allowed: paths{"./installers/...", "./filters/request", "./store/lease", "./internal/..."},
		},
		"no installer but peers sees leases": {
			from:   paths{"./installers/..."},
			exempt: paths{"./installers/peers/...", "./installers/openshift/internal/kit/kittest"},
			banned: paths{"./store/lease"},
		},
		"OpenShift has what anybody's plugin has": {
			from:    paths{"./installers/openshift/..."},
			exempt:  paths{"./installers/openshift/internal/kit/kittest"},
			banned:  paths{"./..."},
			allowed: paths{"./installers", "./installers/openshift/...", "./installers/textfile", "./installers/workloads", "./filters/request"},
			direct:  true,
		},
		"plugins know neither core nor the store": {
			from:   paths{"./plugins/..."},
			banned: paths{"./cmd/...", "./core/...", "./store/...", "./filters"},
		},
		"the command and the examples use the public API": {
			from:   paths{"./cmd/...", "./examples/..."},
			banned: paths{"./internal/..."},
			direct: true,
		},
		"a plugin links none of the server's libraries": {
			from: paths{"./plugins", "./examples/netconfig", "./examples/clock", "./examples/builder"},
			banned: paths{
				"./plugins/host/...", "go.etcd.io/bbolt/...", "github.com/go-chi/...",
				"github.com/google/cel-go/...", "cel.dev/...", "k8s.io/apiserver/...",
			},
		},
		"the server links neither typed clients nor the generic server": {
			from: paths{"./cmd/outrigger", "./core"},
			banned: paths{
				"k8s.io/client-go/kubernetes/...", "k8s.io/client-go/informers/...", "k8s.io/client-go/applyconfigurations/...",
				// Upstream's CRD validation needs small packages below this one.
				"k8s.io/apiserver/pkg/server",
				"k8s.io/apiserver/pkg/registry/generic/registry", "k8s.io/apiserver/pkg/storage/cacher",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, pattern := range r.from {
				if !slices.ContainsFunc(g.packages, paths{pattern}.match) {
					t.Errorf("no package matches %s", pattern)
				}
			}
			for _, chain := range g.breaches(r) {
				t.Error(chain)
			}
		})
	}
}

func TestImports_ABreachIsFound(t *testing.T) {
	g := load(t)
	r := rule{from: paths{"./examples/netconfig"}, banned: paths{"github.com/hashicorp/go-plugin"}}
	if chains := g.breaches(r); len(chains) != 1 || !strings.HasPrefix(chains[0], "./examples/netconfig → ./plugins → ") {
		t.Errorf("breaches = %q, want one by way of ./plugins", chains)
	}
	r.direct = true
	if chains := g.breaches(r); len(chains) != 0 {
		t.Errorf("direct breaches = %q, want none", chains)
	}
}

// graph holds the main module's packages, without their tests, and all that they need.
type graph struct {
	packages []string
	imports  map[string][]string
}

func load(t *testing.T) graph {
	t.Helper()
	cmd := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	cmd.Dir = harness.Root()
	g := graph{imports: map[string][]string{}}
	for line := range strings.Lines(strings.ReplaceAll(harness.Run(t, cmd).OK(), module, ".")) {
		fields := strings.Fields(line)
		g.packages = append(g.packages, fields[0])
		g.imports[fields[0]] = fields[1:]
	}
	return g
}

// breaches returns, for each package that breaks a rule, the shortest chain of imports that does so.
func (g graph) breaches(r rule) (chains []string) {
	for _, pkg := range g.packages {
		if r.from.match(pkg) && !r.exempt.match(pkg) {
			if chain := g.search(pkg, r); chain != "" {
				chains = append(chains, chain)
			}
		}
	}
	return chains
}

func (g graph) search(start string, r rule) string {
	chains := map[string]string{start: start}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g.imports[queue[0]] {
			if chains[next] != "" {
				continue
			}
			chains[next] = chains[queue[0]] + " → " + next
			if r.banned.match(next) && !r.allowed.match(next) {
				return chains[next]
			}
			if !r.direct {
				queue = append(queue, next)
			}
		}
	}
	return ""
}
