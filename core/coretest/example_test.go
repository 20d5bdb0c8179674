package coretest_test

import (
	"fmt"
	"log"

	"k8s.io/client-go/rest"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
)

// A server for all the tests of a package, as TestMain would start it.
func ExampleNew() {
	server, err := coretest.New(core.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	cfg := server.RESTConfig() // for client-go, controller-runtime or envtest
	client, err := rest.HTTPClientFor(cfg)
	if err != nil {
		log.Panic(err)
	}
	reply, err := client.Get(cfg.Host + "/api/v1/namespaces/default")
	if err != nil {
		log.Panic(err)
	}
	defer reply.Body.Close()
	fmt.Println(reply.Status)
	// Output: 200 OK
}
