// Clock is the smallest plugin: it keeps a file for each time source.
package main

import (
	"context"
	"fmt"
	"net/netip"
	"os"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
)

// Clock is the time source that an operator asks for.
type Clock struct {
	Server string `json:"server" column:"Server" doc:"The address of an NTP server."`
}

// ClockStatus is what has come of it.
type ClockStatus struct {
	Applied string `json:"applied,omitempty"`
}

// Validate runs before a Clock is stored.
func (c Clock) Validate() error {
	if addr, err := netip.ParseAddr(c.Server); err != nil || addr.Zone() != "" {
		return field.Invalid(field.NewPath("spec", "server"), c.Server, "must be an IP address, such as 192.0.2.1")
	}
	return nil
}

// reconcile may run many times for one change, so it rewrites the whole file.
func reconcile(_ context.Context, c *installers.Object[Clock, ClockStatus]) error {
	if err := os.WriteFile(c.Name+".conf", []byte("server "+c.Spec.Server+"\n"), 0o644); err != nil {
		return fmt.Errorf("write time source: %w", err) // retried with backoff
	}
	c.Status.Applied = c.Spec.Server // saved only if it changed
	return nil
}

func main() {
	plugins.Serve(installers.Kind[Clock, ClockStatus]{APIVersion: "time.example.com/v1", Reconcile: reconcile})
}
