// Embedded is an appliance's main: an API server with one kind of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
)

type banner struct {
	Text string `json:"text" maxLength:"200" column:"Text" doc:"What is shown at login."`
}

func show(_ context.Context, b *installers.Object[banner, struct{}]) error {
	return os.WriteFile(b.Name+".txt", []byte(b.Spec.Text+"\n"), 0o644)
}

func main() {
	port := flag.Int("port", 6443, "the port to serve on, or -1 for a free one")
	flag.Parse()
	banners := installers.Kind[banner, struct{}]{APIVersion: "login.example.com/v1", Name: "Banner", Reconcile: show}
	srv, err := core.New(core.Config{DataDir: "data", SecurePort: *port, Installers: []installers.APIInstaller{banners}})
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = errors.Join(srv.Run(ctx), srv.Close()) // Run returns once a signal has come and requests have drained
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}
