package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/settings"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/systemd"
	"github.com/outrigger-project/outrigger/core"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve {--data-dir DIR | --config FILE}", Short: "Run the API server", Args: arguments()}
	load := takeSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		s := &service{stdout: cmd.OutOrStdout(), log: &heldWriter{to: cmd.ErrOrStderr()}}
		if s.manager, err = systemd.Adopt(); err != nil {
			return err
		}
		if s.settings, err = load(); err == nil {
			err = s.configure()
		}
		if err == nil {
			err = withinTimeout(cmd.Context(), s.cfg.ShutdownTimeout, s.cfg.Logger, s.run)
		}
		if err != nil {
			s.manager.Say(err.Error())
		}
		return err
	}
	return cmd
}

// service is the server as a process.
type service struct {
	settings *settings.Settings
	cfg      core.Config
	manager  *systemd.Manager
	stdout   io.Writer
	log      *heldWriter
}

func (s *service) configure() (err error) {
	var flags serveFlags
	set := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags.register(set)
	if err := s.settings.Apply(set); err != nil {
		return err
	}
	if s.cfg, err = flags.config(); err != nil {
		return err
	}
	s.cfg.Logger = slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: flags.level()}))
	klog.SetSlogLogger(s.cfg.Logger)
	logOverrides(s.cfg.Logger, s.settings)
	return nil
}

// withinTimeout stops waiting for run just before timeout has passed since ctx ended. To
// exit then is no worse than a crash, which the store and the plugins are made for.
func withinTimeout(ctx context.Context, timeout time.Duration, log *slog.Logger, run func(context.Context) error) error {
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(timeout - timeout/20):
		log.Warn("exiting before the shutdown is complete; no acknowledged write is lost", "shutdownTimeout", timeout)
		return nil
	}
}

// run serves until ctx ends, with a new server whenever one asks for that.
func (s *service) run(ctx context.Context) error {
	stopping := sync.OnceFunc(s.manager.Stopping)
	defer stopping()
	defer context.AfterFunc(ctx, stopping)()
	s.manager.Say("Starting")
	for {
		err := s.runOnce(ctx)
		if !errors.Is(err, core.ErrRestart) || ctx.Err() != nil {
			return err
		}
		s.cfg.Logger.Error("the server has stopped", "error", err)
		s.manager.Say(err.Error())
	}
}

func (s *service) open() (*core.Server, error) {
	cfg := s.cfg
	listener, err := s.manager.Listener()
	if listener != nil {
		cfg, err = onSocket(cfg, listener, s.settings)
	}
	if err != nil {
		return nil, err
	}
	server, err := core.New(cfg)
	return server, blameEtcd(err)
}

func (s *service) runOnce(ctx context.Context) error {
	server, err := s.open()
	if err != nil {
		return err
	}
	s.log.release()

	ctx, cancel := context.WithCancel(ctx)
	var attendants sync.WaitGroup
	ready := make(chan struct{})
	attendants.Go(func() {
		if awaitReady(ctx, server) {
			close(ready)
			s.announce(server)
		}
	})
	attendants.Go(func() {
		s.manager.Attend(ctx, systemd.Service{
			Ready: ready, Status: "Serving at " + cmp.Or(server.URL(), "systemd's socket"), Log: s.cfg.Logger,
			// Not by the listener, or a flood of connections could have the server killed.
			Live: func(ctx context.Context) error { return server.Client().Call(ctx, http.MethodGet, "/livez", nil, nil) },
		})
	})
	err = server.Run(ctx)
	cancel()
	attendants.Wait()
	return errors.Join(err, server.Close())
}

// awaitReady also gives the installers' checks a second, so that whoever is told first
// finds /readyz passing. One that goes on failing must not keep the machine from booting.
func awaitReady(ctx context.Context, server *core.Server) bool {
	select {
	case <-server.Ready():
	case <-ctx.Done():
		return false
	}
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for server.Client().Call(brief, http.MethodGet, "/readyz", nil, nil) != nil && brief.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return ctx.Err() == nil
}

func (s *service) announce(server *core.Server) {
	if server.URL() != "" {
		fmt.Fprintf(s.stdout, "Outrigger is serving at %s. Try:\n\n  kubectl --kubeconfig %s api-resources\n\n", server.URL(), shellWord(shortPath(server.KubeconfigFile())))
	}
}

// shortPath returns path relative to the working directory, if it lies below.
func shortPath(path string) string {
	if dir, err := os.Getwd(); err == nil && dir != "/" { // a service's is not its reader's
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
