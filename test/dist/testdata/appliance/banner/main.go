// Banner is a vendor's plugin, in a module of the vendor's own.
package main

import (
	"context"
	"os"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
)

type Banner struct {
	Text string `json:"text"`
}

func show(_ context.Context, b *installers.Object[Banner, struct{}]) error {
	return os.WriteFile(b.Name+".txt", []byte(b.Spec.Text), 0o644)
}

func main() {
	plugins.Serve(installers.Kind[Banner, struct{}]{APIVersion: "login.example.com/v1", Reconcile: show})
}
