package harness

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// AwaitEndpoints waits until the Endpoints of the Service default/kubernetes, and its
// slices, list just these addresses, each an IP and a port.
func AwaitEndpoints(t testing.TB, c wire.Client, want ...string) {
	t.Helper()
	want = slices.Sorted(slices.Values(want))
	wire.Eventually(t, func() error {
		endpoints := c.Fetch("/api/v1/namespaces/default/endpoints/kubernetes")
		sliced := c.Fetch("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=kubernetes")
		if err := errors.Join(endpoints.Check(http.StatusOK, ""), sliced.Check(http.StatusOK, "")); err != nil {
			return err
		}
		listed, inSlices := addressesIn(endpoints, "subsets", "addresses", "ip"), addressesIn(sliced, "items", "endpoints", "addresses.0")
		return wire.Holds(slices.Equal(listed, want) && slices.Equal(inSlices, want), "the Endpoints list %v and their slices %v, want %v", listed, inSlices, want)
	})
}

// addressesIn joins the IPs of each group with its port.
func addressesIn(reply wire.Reply, groups, members, ip string) (all []string) {
	for i := 0; reply.Value(fmt.Sprint(groups, ".", i)) != nil; i++ {
		group := fmt.Sprint(groups, ".", i, ".")
		for _, host := range reply.Strings(group+members, ip) {
			all = append(all, fmt.Sprint(host, ":", reply.Value(group+"ports.0.port")))
		}
	}
	slices.Sort(all)
	return all
}
