package lease_test

import (
	"fmt"
	"log"
	"net/netip"
	"time"

	"github.com/outrigger-project/outrigger/store/lease"
)

// A server counts as alive until it leaves, or misses a renewal by half an interval.
func ExampleStore() {
	const interval = 10 * time.Minute
	var leases lease.Store
	if err := leases.Renew(lease.Lease{Name: "rack-1", Address: netip.MustParseAddrPort("192.0.2.1:6443")}, interval); err != nil {
		log.Panic(err)
	}
	fmt.Println("held:", leases.Held("rack-1"), "for", lease.TTL(interval))

	leases.Release("rack-1")
	fmt.Println("held:", leases.Held("rack-1"))
	// Output:
	// held: true for 15m0s
	// held: false
}
