package network_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/network"
)

// A host's subnet is checked before an agent gets to see it.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{network.New(network.Config{})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()

	for _, subnet := range []string{"10.128.2.0", "10.128.2.0/23"} {
		body := json.RawMessage(`{"apiVersion": "network.openshift.io/v1", "kind": "HostSubnet", "metadata": {"name": "edge"},
			"host": "edge", "hostIP": "192.0.2.1", "subnet": "` + subnet + `"}`)
		if err := srv.Client().Call(context.Background(), http.MethodPost, "/apis/network.openshift.io/v1/hostsubnets", body, nil); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(subnet, "is stored")
		}
	}
	// Output:
	// HostSubnet.network.openshift.io "edge" is invalid: subnet: Invalid value: "10.128.2.0": must be an IPv4 range, such as 10.128.0.0/14
	// 10.128.2.0/23 is stored
}
