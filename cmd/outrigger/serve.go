package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/outrigger-project/outrigger/core"
)

func serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve --data-dir DIR",
		Short: "Run the API server",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := flags.config()
			if err != nil {
				return err
			}
			return serve(cmd.Context(), cfg, flags.level(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags.register(cmd.Flags())
	return cmd
}

func serve(ctx context.Context, cfg core.Config, level slog.Level, stdout, stderr io.Writer) error {
	log := &heldWriter{to: stderr}
	cfg.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: level}))
	klog.SetSlogLogger(cfg.Logger)
	server, err := core.New(cfg)
	if err != nil {
		return blameEtcd(err)
	}
	log.release()

	ctx, cancel := context.WithCancel(ctx)
	var announcer sync.WaitGroup
	announcer.Go(func() {
		select {
		case <-server.Ready():
			fmt.Fprintf(stdout, "Outrigger is serving at %s. Try:\n\n  kubectl --kubeconfig %s api-resources\n\n", server.URL(), shellWord(shortPath(server.Kubeconfig())))
		case <-ctx.Done():
		}
	})
	err = server.Run(ctx)
	cancel()
	announcer.Wait()
	return errors.Join(err, server.Close())
}

// heldWriter keeps back the log of a start-up, so that one that fails says a
// single line, and never that it is serving.
type heldWriter struct {
	to io.Writer

	mu       sync.Mutex
	held     []byte
	released bool
}

func (w *heldWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.released {
		return w.to.Write(data)
	}
	w.held = append(w.held, data...)
	return len(data), nil
}

func (w *heldWriter) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.to.Write(w.held) // there is nowhere else to say that the log is broken
	w.held, w.released = nil, true
}

// shortPath returns path relative to the working directory, if it lies below.
func shortPath(path string) string {
	if dir, err := os.Getwd(); err == nil {
		if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
			return short
		}
	}
	return path
}

// shellWord quotes text, if need be, so that it can be pasted into a shell.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w./@+-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
