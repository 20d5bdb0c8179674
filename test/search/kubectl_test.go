package search

import (
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

// lan returns the manifest of an Interface.
func lan(t *testing.T, mtu string) string {
	t.Helper()
	return harness.File(t, "lan.yaml", "{apiVersion: net.example.com/v1, kind: Interface, metadata: {name: lan}, spec: {addresses: [192.0.2.1/24], mtu: "+mtu+"}}")
}

// The hub lacks the plugin, so it knows the kind Interface only from its peers.
func TestKubectl_WorksAcrossThreeServers(t *testing.T) {
	t.Parallel()
	hub := startHub(t)
	east := join(t, hub, "east", "configmaps,interfaces,links", "--plugin-dir", harness.PluginDir(t, harness.Netconfig))
	west := join(t, hub, "west", "configmaps,interfaces,links", "--plugin-dir", harness.PluginDir(t, harness.Netconfig))
	hub.Kubectl(t, "apply", "-f", "testdata/registry.yaml").OK()
	hub.Kubectl(t, "wait", "--for=condition=Ready", "resourceregistry/site", "--timeout=80s").OK()
	hub.Kubectl(t, "get", "resourceregistries").Says(`NAME +MEMBERS +READY +AGE\nsite +3/3 +True`)
	site := through(t, hub, proxy)

	t.Run("discover", func(t *testing.T) {
		site.Kubectl(t, "api-resources").Says(`configmaps +cm +v1.*interfaces +net.example.com/v1 +false +Interface`)
		site.Kubectl(t, "explain", "configmaps.data").Says(`FIELD: data`)
		site.Kubectl(t, "auth", "can-i", "list", "configmaps").Is("yes")
	})

	t.Run("list and page", func(t *testing.T) {
		configMaps(t, hub.Config).Add("a", `data: {k: v}`)
		for _, name := range []string{"b", "c", "d"} {
			configMaps(t, east.Config).Add(name, `data: {k: v}`)
		}
		configMaps(t, west.Config).Add("e", `metadata: {labels: {floor: "2"}}`)
		for _, size := range []string{"0", "1", "2", "500"} {
			site.Kubectl(t, "get", "configmaps", "--chunk-size="+size, marks).Is("east:b east:c east:d hub:a west:e")
		}
		site.Kubectl(t, "get", "cm", "-A", "--chunk-size=2").
			Says(`^NAMESPACE +NAME +DATA +AGE +MEMBER\n(default +[bcd] +1 +\w+ +east\n){3}default +a +1 +\w+ +hub\ndefault +e +0 +\w+ +west$`)
		site.Kubectl(t, "get", "cm", "-l", "floor=2", "--show-labels").Says(`^NAME.*LABELS\ne .* west +floor=2$`)
		site.Kubectl(t, "get", "cm", "--sort-by=.metadata.name", "--no-headers").Says(`^a .*hub\nb `)
		site.Kubectl(t, "get", "links").Says(`\nlo\w* [^\n]* east\n.*\nlo\w* [^\n]* west`) // a kind that is not stored
		hub.Kubectl(t, "get", "--raw", "/apis/"+group+"/search/cache/api/v1/namespaces/default/configmaps/e").Says(`"ConfigMapList".*"` + source + `":"west"`)
	})

	t.Run("read and change one object", func(t *testing.T) {
		onEast := func(path, want string) {
			t.Helper()
			east.Kubectl(t, "get", "cm", "b", "-o=jsonpath={"+path+"}").Is(want)
		}
		site.Kubectl(t, "get", "cm", "b").Says(`MEMBER\nb .* east$`)
		site.Kubectl(t, "describe", "cm", "b").Says(source + `: east.*Events: +<none>`)
		site.Kubectl(t, "label", "cm", "b", "floor=1").Is("configmap/b labeled")
		onEast(".metadata.labels.floor", "1")
		site.Kubectl(t, "patch", "cm", "b", "-p", `{"data":{"k":"patched"}}`).Is("configmap/b patched")

		edit := site.Command(harness.Kubectl.Path(t), "edit", "cm", "b")
		edit.Env = append(edit.Env, "KUBE_EDITOR=sed -i.old s/patched/edited/", "TMPDIR="+t.TempDir())
		harness.Run(t, edit).Is("configmap/b edited")
		onEast(".data.k", "edited")

		export := func(from, to string) string {
			return harness.File(t, "b.yaml", strings.Replace(site.Kubectl(t, "get", "cm", "b", "-o=yaml").OK(), "k: "+from, "k: "+to, 1))
		}
		replacement := export("edited", "replaced")
		site.Kubectl(t, "replace", "-f", replacement).Is("configmap/b replaced")
		site.Kubectl(t, "replace", "-f", replacement).Refuses(`Conflict`)
		onEast(".metadata.annotations", "")
		site.Kubectl(t, "apply", "--server-side", "--force-conflicts", "-f", export("replaced", "served")).Is("configmap/b serverside-applied")
		site.Kubectl(t, "apply", "-f", export("served", "applied")).Says(`configmap/b configured`)
		onEast(".data.k", "applied")
		onEast(`.metadata.annotations.resource\.karmada\.io/cached-from-cluster`, "")

		site.Kubectl(t, "delete", "cm", "b").Says(`"b" deleted`)
		configMaps(t, east.Config).Get("b").Is(http.StatusNotFound)
	})

	t.Run("a plugin's kind", func(t *testing.T) {
		onEast, onWest := through(t, hub, "member:east"), through(t, hub, "member:west")
		site.Kubectl(t, "apply", "-f", lan(t, "1500")).Refuses(`choose a member`)
		onEast.Kubectl(t, "apply", "-f", lan(t, "1500")).Says(`lan created`)
		site.Kubectl(t, "apply", "-f", lan(t, "1400")).Says(`lan configured`)
		site.Kubectl(t, "apply", "-f", lan(t, "1")).Refuses(`spec.mtu`)
		site.Kubectl(t, "wait", "--for=condition=Ready", "interface/lan").OK()
		site.Kubectl(t, "describe", "interface", "lan").Says(source + `: east.*Mtu: +1400`)

		onWest.Kubectl(t, "apply", "--server-side", "-f", lan(t, "9000")).OK()
		site.Kubectl(t, "get", "interfaces").Says(`MEMBER\nlan .*1400.* east\nlan .*9000.* west$`)
		site.Kubectl(t, "delete", "interface", "lan").Refuses(`Conflict.*east, west`)
		onWest.Kubectl(t, "delete", "interface", "lan").OK() // which waits for the plugin's finalizer
		site.Kubectl(t, "get", "interfaces", marks).Is("east:lan")
	})

	t.Run("watch", func(t *testing.T) {
		watch := harness.Background(t, site.Command(harness.Kubectl.Path(t), "get", "cm", "-w", "--output-watch-events"))
		watch.AwaitOutput(t, `ADDED +e `)
		configMaps(t, west.Config).Add("f", "")
		watch.AwaitOutput(t, `ADDED +f +0 +\w+ +west\n`)
		configMaps(t, east.Config).Delete("c").Is(http.StatusOK)
		watch.AwaitOutput(t, `DELETED +c +1 +\w+ +east\n`)
		if n := strings.Count(watch.Output(), "MEMBER"); n != 1 {
			t.Errorf("the headings are printed %d times:\n%s", n, watch.Output())
		}
	})
}

func TestKubectl_NamesAPeerThatIsLost(t *testing.T) {
	t.Parallel()
	const interval = "--endpoint-reconcile-interval=1s"
	hub := startHub(t, interval)
	east := join(t, hub, "east", "configmaps", interval)
	configMaps(t, hub.Config).Add("a", "")
	configMaps(t, east.Config).Add("b", "")
	site := through(t, hub, proxy)
	registries(t, hub).Add("site", `spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}`)
	registries(t, hub).Await("site", `status: {available: 2/2}`)

	east.Kill()
	site.Kubectl(t, "get", "cm", "--no-headers").Says(`^Warning: left out member "east" [^\n]*\na .* hub$`)
	registries(t, hub).Await("site", `status: {available: 1/2, members: [{name: east, state: Lost}, {name: hub, state: Ready}]}`)
	site.Kubectl(t, "get", "cm", "b").Refuses(`could not be asked: "east" \(Lost\)`)
	hub.Kubectl(t, "get", "resourceregistries", "-o=wide").Says(`site +1/2 +False .*east \(Lost\)`)
}
