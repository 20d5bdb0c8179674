package replicas

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestReplicas_ActAsOneServer(t *testing.T) {
	all := newSite(t, 1).start(3)

	t.Run("a paged list goes on anywhere", func(t *testing.T) {
		at := func(i int) wire.Resource { return all[i].Client(t).ConfigMaps("default") }
		for i, name := range []string{"a", "b", "c"} {
			at(i).Add(name, "")
		}
		first := at(0).List("limit=1").Lists("a")
		at(1).Delete("b").Is(200)
		at(2).Add("d", "")
		second := at(1).List("limit=1&continue=" + url.QueryEscape(first.String("metadata.continue"))).Lists("b")
		at(2).List("continue=" + url.QueryEscape(second.String("metadata.continue"))).Lists("c").Has(fmt.Sprintf("metadata: {resourceVersion: %q}", first.RV()))
	})

	t.Run("rights are in force everywhere at once", func(t *testing.T) {
		for round := range 6 {
			other := all[(round+1+round/3)%3].Client(t).As("ann").ConfigMaps("default")
			revoke := empower(all[round%3].Client(t), "ann")
			other.List("").Is(200)
			revoke()
			other.List("").Fails(403, "Forbidden")
		}
	})

	t.Run("a definition is served everywhere at once", func(t *testing.T) {
		for i, r := range all {
			group := fmt.Sprint("g", i, ".example.com")
			r.Client(t).Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", "").Add("gadgets."+group,
				`spec: {group: `+group+`, scope: Cluster, names: {kind: Gadget, plural: gadgets},
				versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}`)
			all[(i+1)%3].Client(t).Resource(group+"/v1", "Gadget", "gadgets", "").Add("a", "")
			all[(i+2)%3].Client(t).Fetch("/apis/" + group + "/v1").Has(`resources: [{name: gadgets}]`)
		}
	})

	t.Run("credentials hold everywhere", func(t *testing.T) {
		accounts := all[0].Client(t).Resource("v1", "ServiceAccount", "serviceaccounts", "default")
		accounts.Add("robot", "")
		token := accounts.Send("POST", "robot/token", wire.JSON, `{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest"}`).Is(201).String("status.token")
		wire.WithToken(t, all[1].Config, token).Fetch("/api").Is(200)
		accounts.Delete("robot").Is(200)
		wire.WithToken(t, all[2].Config, token).Fetch("/api").Is(401)

		elsewhere := *all[0].Config
		elsewhere.Host = all[1].Config.Host
		wire.New(t, &elsewhere).ConfigMaps("default").List("").Is(200)
	})
}

// empower gives a user every right in the default namespace.
func empower(c wire.Client, user string) (revoke func()) {
	const rbac = "rbac.authorization.k8s.io"
	bindings := c.Resource(rbac+"/v1", "RoleBinding", "rolebindings", "default")
	bindings.Add(user, `roleRef: {apiGroup: `+rbac+`, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: `+user+`}]`)
	return func() { bindings.Delete(user).Is(200) }
}

func TestReplicas_ReconcileOnOneAndFailOver(t *testing.T) {
	all := newSite(t, 1, "--plugin-dir", harness.PluginDir(t, clockPlugin)).start(3)

	// reconciler has work done, and returns the one replica whose plugin did it.
	reconciler := func(name string, via *replica) *replica {
		t.Helper()
		clocks := via.api.Resource("time.example.com/v1", "Clock", "clocks", "")
		clocks.Add(name, `spec: {server: 192.0.2.1}`)
		owner := via.configMaps().Add(name, "").UID()
		via.configMaps().Add(name+"-part", fmt.Sprintf(`metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}]}`, name, owner))
		via.configMaps().Delete(name).Is(200)
		via.configMaps().AwaitGone(name + "-part")
		clocks.Await(name, `status: {applied: 192.0.2.1}`)

		did := slices.DeleteFunc(slices.Clone(all), func(r *replica) bool {
			_, err := os.Stat(filepath.Join(r.DataDir, "plugins", "clock", name+".conf"))
			return err != nil
		})
		if len(did) != 1 {
			t.Fatalf("%d replicas reconciled %s", len(did), name)
		}
		wire.Eventually(t, func() error {
			idle := slices.DeleteFunc(slices.Clone(all), (*replica).runsControllers)
			return wire.Holds(len(idle) == len(all)-1, "%d replicas run the controllers", len(all)-len(idle))
		})
		return did[0]
	}
	without := func(r *replica) []*replica {
		return slices.DeleteFunc(slices.Clone(all), func(other *replica) bool { return other == r })
	}

	first := reconciler("first", all[2])
	first.Kill()
	all = without(first)
	second := reconciler("second", all[0])

	defer second.cut()()
	if reconciler("third", without(second)[0]) == second {
		t.Error("a replica that is cut off went on reconciling")
	}
}

func (r *replica) runsControllers() bool {
	news := regexp.MustCompile(`(is elected|has stepped down).*=controllers`).FindAllString(r.Output(), -1)
	return len(news)%2 == 1
}

func TestReplicas_ThatDifferSaySoAndAreNotReady(t *testing.T) {
	s := newSite(t, 1)
	standard := s.start(1)[0]
	odd := func(dir, complaint string, flags ...string) *replica {
		r := s.prepare(0)
		process := harness.Background(t, harness.Outrigger.Command(t, slices.Concat([]string{"serve", "--data-dir", dir}, r.flags, flags)...))
		process.AwaitOutput(t, "differs from the others.*"+complaint)
		config, err := harness.LoadConfig(filepath.Join(dir, "admin.kubeconfig"))
		harness.Must(t, err)
		r.api = wire.New(t, config)
		if reply := r.api.Fetch("/readyz?verbose"); reply.Code == 200 || !strings.Contains(string(reply.Body), "[-]replica") {
			t.Errorf("/readyz answers %d: %s", reply.Code, reply.Body)
		}
		awaitEndpoints(t, standard.api, standard)
		return r
	}
	odd(t.TempDir(), "its keys are not those")

	dir, plugins := filepath.Join(t.TempDir(), "data"), harness.PluginDir(t, clockPlugin)
	s.copyKeys(filepath.Join(dir, "pki"))
	mended := odd(dir, "clock.* is served only here", "--plugin-dir", plugins)
	standard.api.Fetch("/readyz").Is(200)

	harness.Must(t, os.Remove(filepath.Join(plugins, "clock")))
	awaitEndpoints(t, standard.api, standard, mended)
}
