package plugins_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/outrigger-project/outrigger/core"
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

// A program can be its own plugin. This one calls Serve as above when it is run with
// the argument "banner", and otherwise is a server that starts it so.
func Example_bundled() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	srv, err := core.New(core.Config{
		DataDir: dir, HandlerOnly: true, Logger: slog.New(slog.DiscardHandler),
		BundledPlugins: []core.BundledPlugin{{Name: "banner", Args: []string{"banner"}, Manifest: []byte("callTimeout: 1m")}},
	})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()
	ctx, ended := context.Background(), make(chan error, 1)
	go func() { ended <- srv.Run(ctx) }()
	select {
	case <-srv.Ready():
	case err := <-ended:
		log.Panic(err)
	}

	banner := &installers.Object[Banner, struct{}]{Spec: Banner{Text: "Welcome"}}
	banner.Name = "motd"
	banners := installers.ClientFor[installers.Object[Banner, struct{}]](srv.Client(), "login.example.com/v1", "banners")
	if banner, err = banners.Create(ctx, banner); err != nil {
		log.Panic(err)
	}
	fmt.Println(banner.Kind, banner.Name, "says", banner.Spec.Text)
	// Output: Banner motd says Welcome
}
