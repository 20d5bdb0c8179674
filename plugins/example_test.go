package plugins_test

import (
	"context"
	"os"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
)

type Banner struct {
	Text string `json:"text" maxLength:"200" column:"Text"`
}

// This is a plugin's whole main function. Build it into a server's plugin folder,
// and kubectl get banners works.
func ExampleServe() {
	plugins.Serve(installers.Kind[Banner, struct{}]{
		APIVersion: "login.example.com/v1",
		Reconcile: func(_ context.Context, b *installers.Object[Banner, struct{}]) error {
			return os.WriteFile(b.Name+".txt", []byte(b.Spec.Text+"\n"), 0o644)
		},
	})
}
