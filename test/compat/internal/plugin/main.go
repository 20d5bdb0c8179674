// Command plugin serves the kind Lamp, whose objects are in the samples of stored data.
// Its kind must stay as it is.
package main

import (
	"context"
	"os"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
)

type lamp struct {
	Colour string `json:"colour"`
}

type lampStatus struct {
	Shows string `json:"shows,omitempty"`
}

func main() {
	plugins.Serve(installers.Kind[lamp, lampStatus]{
		APIVersion: "lamps.example.com/v1", Name: "Lamp", Namespaced: true, Encrypted: true,
		Reconcile: func(_ context.Context, l *installers.Object[lamp, lampStatus]) error {
			l.Status.Shows = l.Spec.Colour
			return os.WriteFile(l.Name, []byte(l.Spec.Colour), 0o600)
		},
		Finalize: func(_ context.Context, l *installers.Object[lamp, lampStatus]) error {
			return os.RemoveAll(l.Name)
		},
	})
}
