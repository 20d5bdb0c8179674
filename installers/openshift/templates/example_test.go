package templates_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/templates"
)

// Processing fills in a template's parameters, and stores nothing.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{templates.New(templates.Config{})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()

	template := json.RawMessage(`{"apiVersion": "template.openshift.io/v1", "kind": "Template", "metadata": {"name": "site"},
		"parameters": [{"name": "SITE", "value": "oslo"}],
		"objects": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "uplink-${SITE}"}}]}`)
	var processed unstructured.Unstructured
	if err := srv.Client().Call(context.Background(), http.MethodPost, "/apis/template.openshift.io/v1/namespaces/default/processedtemplates", template, &processed); err != nil {
		log.Panic(err)
	}
	fmt.Println(processed.Object["objects"])
	// Output: [map[apiVersion:v1 kind:ConfigMap metadata:map[name:uplink-oslo]]]
}
