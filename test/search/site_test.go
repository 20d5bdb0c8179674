package search

import (
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/outrigger-project/outrigger/test/internal/harness"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

const (
	group  = "search.karmada.io/v1alpha1"
	source = "resource.karmada.io/cached-from-cluster"
	// proxy is the name under which the proxy spans the site.
	proxy = "site"
)

// startHub starts a server with search, named hub.
func startHub(t *testing.T, flags ...string) *harness.Server {
	t.Helper()
	return harness.Start(t, append([]string{"--enable", "search", "--peer-name", "hub"}, flags...)...)
}

// join starts a peer of the hub, and has it share the given resources.
func join(t *testing.T, hub *harness.Server, name, resources string, flags ...string) *harness.Server {
	t.Helper()
	peer := harness.Start(t, append([]string{"--join", hub.Invite(t, name)}, flags...)...)
	peer.Kubectl(t, "create", "clusterrole", "site", "--verb=get,list,watch,create,update,patch,delete", "--resource="+resources).OK()
	peer.Kubectl(t, "create", "clusterrolebinding", "site", "--clusterrole=site", "--user=system:peer:hub").OK()
	peer.Kubectl(t, "create", "clusterrolebinding", "site-discovery", "--clusterrole=system:discovery", "--user=system:peer:hub").OK()
	return peer
}

func registries(t *testing.T, hub *harness.Server) wire.Resource {
	t.Helper()
	return hub.Client(t).Resource(group, "ResourceRegistry", "resourceregistries", "")
}

func configMaps(t *testing.T, config *rest.Config) wire.Resource {
	t.Helper()
	return wire.New(t, config).ConfigMaps("default")
}

// through returns the hub as its administrator sees it through the proxy.
func through(t *testing.T, hub *harness.Server, name string) *harness.Server {
	t.Helper()
	kubeconfig, err := clientcmd.LoadFromFile(hub.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	for _, cluster := range kubeconfig.Clusters {
		cluster.Server += "/apis/" + group + "/proxying/" + name + "/proxy"
	}
	text, err := clientcmd.Write(*kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	view := &harness.Server{DataDir: hub.DataDir, Kubeconfig: harness.File(t, "kubeconfig", string(text))}
	if view.Config, err = harness.LoadConfig(view.Kubeconfig); err != nil {
		t.Fatal(err)
	}
	return view
}

// marks prints each object's member and name.
const marks = `-o=jsonpath={range .items[*]}{.metadata.annotations.resource\.karmada\.io/cached-from-cluster}:{.metadata.name} {end}`
