package routes_test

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
	"github.com/outrigger-project/outrigger/installers/openshift/routes"
)

// A route that asks for no host is given one below the subdomain.
func Example() {
	fmt.Println(expose(routes.New(routes.Config{Subdomain: "apps.example.com"})))
	// Output: web-default.apps.example.com
}

// An allocator chooses the hosts in some other way.
func ExampleConfig_allocate() {
	area := routes.New(routes.Config{Allocate: func(_ context.Context, route routes.HostRequest) (string, error) {
		return route.Name + "." + route.Namespace + ".local", nil
	}})
	fmt.Println(expose(area))
	// Output: web.default.local
}

// expose creates the route web on a server that has area, and returns its host.
func expose(area installers.APIInstaller) string {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{area}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()

	body := json.RawMessage(`{"apiVersion": "route.openshift.io/v1", "kind": "Route", "metadata": {"name": "web"}, "spec": {"to": {"name": "web"}}}`)
	var route unstructured.Unstructured
	if err := srv.Client().Call(context.Background(), http.MethodPost, "/apis/route.openshift.io/v1/namespaces/default/routes", body, &route); err != nil {
		log.Panic(err)
	}
	host, _, _ := unstructured.NestedString(route.Object, "spec", "host")
	return host
}
