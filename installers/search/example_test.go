package search_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"

	corev1 "k8s.io/api/core/v1"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/search"
)

func ExampleNew() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	server, err := core.New(core.Config{
		DataDir: dir, HandlerOnly: true, Logger: slog.New(slog.DiscardHandler),
		Peers:      core.PeersConfig{Name: "gate"},
		Installers: []installers.APIInstaller{search.New(search.Config{})},
	})
	check(err)
	defer server.Close()
	ctx := context.Background()
	go func() { check(server.Run(ctx)) }()
	<-server.Ready()

	const root = "/apis/search.karmada.io/v1alpha1"
	registry := json.RawMessage(`{
		"apiVersion": "search.karmada.io/v1alpha1", "kind": "ResourceRegistry", "metadata": {"name": "site"},
		"spec": {"resourceSelectors": [{"apiVersion": "v1", "kind": "Namespace"}]}
	}`)
	check(server.Client().Call(ctx, http.MethodPost, root+"/resourceregistries", registry, nil))

	var found corev1.NamespaceList // with peers, it would hold theirs too
	check(server.Client().Call(ctx, http.MethodGet, root+"/search/cache/api/v1/namespaces/default", nil, &found))
	for _, namespace := range found.Items {
		fmt.Println(namespace.Name, "on", namespace.Annotations["resource.karmada.io/cached-from-cluster"])
	}
	// Output: default on gate
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
