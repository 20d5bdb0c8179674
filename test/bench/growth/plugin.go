package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/report"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/usage"
)

// plugin compares a server that has none with one whose plugin has reconciled an object, and is still awake.
func (l *lab) plugin(ctx context.Context) error {
	without, err := l.start(ctx, 0)
	if err != nil {
		return err
	}
	with, err := l.startWithPlugin(ctx)
	if err != nil {
		return err
	}
	return l.Profile.During(ctx, with.Server, func() error {
		if err := client.Sleep(ctx, l.Wait(10*time.Second)); err != nil {
			return err
		}
		plugin := with.Processes().Descendants()
		if len(plugin) == 0 {
			return errors.New("the plugin has no process")
		}
		for _, row := range []struct {
			title     string
			processes usage.Processes
		}{
			{"The server with no plugin", without.Processes()},
			{"The server with netconfig awake", with.Processes()},
			{"The plugin netconfig itself", plugin},
		} {
			memory, err := row.processes.Memory()
			if err != nil {
				return err
			}
			l.costs.put(row.title+", resident memory (anonymous)", report.Memory(memory.Resident, memory.Anonymous))
		}
		return nil
	})
}

func (l *lab) startWithPlugin(ctx context.Context) (*site, error) {
	const folder, interfaces = "plugins", "/apis/net.example.com/v1/interfaces"
	s, err := l.prepare(l.recipe.With("--plugin-dir=" + folder))
	if err != nil {
		return nil, err
	}
	if err := server.InstallPlugin(ctx, filepath.Join(s.Dir, folder)); err != nil {
		return nil, err
	}
	if err := s.open(ctx, 0); err != nil {
		return nil, err
	}
	lan := client.Post(interfaces, []byte(`{"apiVersion":"net.example.com/v1","kind":"Interface","metadata":{"name":"lan"},"spec":{"addresses":["192.0.2.1/24"]}}`))
	if err := client.Await(ctx, func() error { _, err := s.admin.Do(ctx, lan); return err }); err != nil {
		return nil, err
	}
	return s, client.Await(ctx, func() error {
		reply, err := s.admin.Get(ctx, interfaces+"/lan")
		if err == nil && !bytes.Contains(reply, []byte(`"status":"True"`)) {
			return fmt.Errorf("the interface is not ready: %s", reply)
		}
		return err
	})
}
