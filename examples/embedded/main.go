// Embedded is an appliance's main: an API server with one kind of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/installers"
)

// banner is what an operator asks for. The schema comes from its fields.
type banner struct {
	Text string `json:"text" maxLength:"200" column:"Text" doc:"What is shown at login."`
}

// show may run many times for one change, so it rewrites the whole file.
func show(_ context.Context, b *installers.Object[banner, struct{}]) error {
	return os.WriteFile(b.Name+".txt", []byte(b.Spec.Text+"\n"), 0o644)
}

// hide undoes show, which may never have run.
func hide(_ context.Context, b *installers.Object[banner, struct{}]) error {
	if err := os.Remove(b.Name + ".txt"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func run(port int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	banners := installers.Kind[banner, struct{}]{APIVersion: "login.example.com/v1", Name: "Banner", Reconcile: show, Finalize: hide}
	srv, err := core.New(core.Config{DataDir: "data", SecurePort: port, Installers: []installers.APIInstaller{banners}})
	if err != nil {
		return err
	}
	err = srv.Run(ctx) // returns once a signal has come and requests have drained
	return errors.Join(err, srv.Close())
}

func main() {
	port := flag.Int("port", 6443, "the port to serve on, or -1 for a free one")
	flag.Parse()
	if err := run(*port); err != nil {
		log.Fatal(err)
	}
}
