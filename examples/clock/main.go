// Clock is the smallest plugin: it keeps a file for each time source.
package main

import (
	"context"
	"os"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
)

// Clock is the time source that an operator asks for.
type Clock struct {
	Server string `json:"server" pattern:"^[a-zA-Z0-9.:-]+$" column:"Server" doc:"The name or address of an NTP server."`
}

// ClockStatus is what has come of it.
type ClockStatus struct {
	Applied string `json:"applied,omitempty"`
}

// reconcile may run many times for one change, so it rewrites the whole file.
func reconcile(_ context.Context, c *installers.Object[Clock, ClockStatus]) error {
	if err := os.WriteFile(c.Name+".conf", []byte("server "+c.Spec.Server+"\n"), 0o644); err != nil {
		return err // shown in the Ready condition, and retried with backoff
	}
	c.Status.Applied = c.Spec.Server // saved only if it changed
	return nil
}

func main() {
	plugins.Serve(installers.Kind[Clock, ClockStatus]{APIVersion: "time.example.com/v1", Reconcile: reconcile})
}
