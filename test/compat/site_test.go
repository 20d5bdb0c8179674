package compat

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

var lampsPlugin = harness.NewProgram("lamps", "test", "./compat/internal/plugin")

// factoryDefaults are the manifests that a sample's server is always given.
const factoryDefaults = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: factory-kept}, data: {k: v}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: factory-deleted}}
`

// site is a server that writes a sample, or that has opened one.
type site struct {
	*harness.Server
	t     *testing.T
	admin wire.Client
}

func startSite(t *testing.T, dataDir string, flags ...string) site {
	t.Helper()
	manifests := filepath.Dir(harness.File(t, "defaults.yaml", factoryDefaults))
	server := harness.StartIn(t, dataDir, append(flags,
		"--peer-name=gate", "--enable=openshift", "--plugin-dir", harness.PluginDir(t, lampsPlugin), "--manifests", manifests)...)
	return site{Server: server, t: t, admin: server.Client(t)}
}

// in addresses a kind in the namespace shop, where most of a sample lies.
func (s site) in(apiVersion, kind string) wire.Resource {
	return s.admin.Resource(apiVersion, kind, wire.Plural(kind), "shop")
}

// global addresses a cluster-scoped kind.
func (s site) global(apiVersion, kind string) wire.Resource {
	return s.admin.Resource(apiVersion, kind, wire.Plural(kind), "")
}

func (s site) changeSets() wire.Resource { return s.global("outrigger.io/v1", "ChangeSet") }

func (s site) lamps() wire.Resource { return s.in("lamps.example.com/v1", "Lamp") }

// administer runs a command on the server's data folder.
func (s site) administer(args ...string) harness.Result {
	s.t.Helper()
	return outrigger(s.t, append(args, "--data-dir", s.DataDir)...)
}

func (s site) endTrial(name, verb string) {
	s.t.Helper()
	s.changeSets().Send("POST", name+"/"+verb, wire.JSON, "{}").Has("")
}

// objects returns all that the server lists, by their paths.
func (s site) objects() map[string]json.RawMessage {
	s.t.Helper()
	all := map[string]json.RawMessage{}
	for _, version := range apiVersions(s.t, s.admin) {
		for _, r := range version.APIResources {
			if !slices.Contains(r.Verbs, "list") || !slices.Contains(r.Verbs, "get") {
				continue
			}
			reply := s.admin.Resource(version.GroupVersion, r.Kind, r.Name, "").List("")
			for _, item := range decode[struct{ Items []json.RawMessage }](s.t, reply).Items {
				meta := metadata(s.t, item)
				all[s.admin.Resource(version.GroupVersion, r.Kind, r.Name, meta.Namespace).Path+"/"+meta.Name] = item
			}
		}
	}
	return all
}

func metadata(t *testing.T, object json.RawMessage) metav1.ObjectMeta {
	t.Helper()
	var partial metav1.PartialObjectMetadata
	check(t, json.Unmarshal(object, &partial))
	return partial.ObjectMeta
}

// apiVersions returns the resources of each API version.
func apiVersions(t *testing.T, c wire.Client) []metav1.APIResourceList {
	t.Helper()
	all := []metav1.APIResourceList{decode[metav1.APIResourceList](t, c.Fetch("/api/v1"))}
	for _, group := range decode[metav1.APIGroupList](t, c.Fetch("/apis")).Groups {
		for _, version := range group.Versions {
			all = append(all, decode[metav1.APIResourceList](t, c.Fetch("/apis/"+version.GroupVersion)))
		}
	}
	return all
}

func configMaps(c wire.Client, namespace string) wire.Resource {
	return c.Resource("v1", "ConfigMap", "configmaps", namespace)
}

func outrigger(t *testing.T, args ...string) harness.Result {
	t.Helper()
	return harness.Run(t, exec.Command(harness.Outrigger.Path(t), args...))
}

func decode[T any](t *testing.T, reply wire.Reply) (value T) {
	t.Helper()
	check(t, json.Unmarshal(reply.Is(200).Body, &value))
	return value
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
