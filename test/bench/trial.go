package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/outrigger-project/outrigger/test/bench/internal/command"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/work"
)

// sizes say how much work there is.
type sizes struct {
	objects, gets, lists, shardLists int
	watchers, watched                int
	// creates are timed one by one. updates are paced, and enough for Outrigger to trim its history once.
	creates, updates int
	starts           int
	settle, idle     time.Duration
}

func sizesAt(o *command.Options) sizes {
	return sizes{
		objects: o.Count(10_000), gets: o.Count(10_000), lists: o.Count(5), shardLists: o.Count(50),
		watchers: o.Count(200), watched: o.Count(200), creates: o.Count(400), updates: o.Count(150), starts: o.Count(3),
		settle: o.Wait(10 * time.Second), idle: o.Wait(30 * time.Second),
	}
}

// A stage is how far the work has come. Each includes those before it.
type stage int

const (
	stopped stage = iota
	// defined has the CRD and the user's role.
	defined
	// filled has the objects.
	filled
	// churned has had each of them applied, which fills Outrigger's history.
	churned
)

// A trial is one server's run.
type trial struct {
	*command.Options
	sizes
	column
	onDisk   bool
	progress *log.Logger

	stage         stage
	server        *server.Server
	widgets       *work.Widgets
	peakAnonymous func() int64
}

func (t *trial) run(ctx context.Context, figures []figure) (err error) {
	if t.server, err = server.New(t.recipe, t.Dir); err != nil {
		return err
	}
	defer t.server.Remove()
	defer func() {
		if t.peakAnonymous != nil {
			t.peakAnonymous()
		}
	}()
	for _, f := range figures {
		t.progress.Printf("%s: %s", t.name, f.name)
		if err := t.take(ctx, f); err != nil {
			return errors.Join(fmt.Errorf("%s: %s: %w", t.name, f.name, err), t.server.Died())
		}
	}
	if t.stage == stopped {
		return nil
	}
	if err := t.widgets.CheckGuards(ctx); err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	return nil
}

func (t *trial) take(ctx context.Context, f figure) error {
	if err := t.reach(ctx, f.needs); err != nil {
		return err
	}
	if f.needs == stopped {
		return f.measure(t, ctx)
	}
	if err := t.Profile.During(ctx, t.server, func() error { return f.measure(t, ctx) }); err != nil {
		return err
	}
	return t.widgets.Check()
}

// reach does the work of the figures that were left out, as far as a later one needs it.
func (t *trial) reach(ctx context.Context, s stage) error {
	for t.stage < s {
		var err error
		switch t.stage {
		case stopped:
			err = t.define(ctx)
		case defined:
			err = t.fill(ctx)
		default:
			err = t.churn(ctx)
		}
		if err == nil {
			err = t.widgets.Check()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) define(ctx context.Context) (err error) {
	t.stage = defined
	if _, err := t.server.Start(ctx, server.Admin, "/readyz"); err != nil {
		return err
	}
	t.peakAnonymous = t.server.Processes().WatchAnonymous()
	t.widgets, err = work.Install(ctx, t.server)
	return err
}

func (t *trial) fill(ctx context.Context) error {
	t.stage = filled
	_, err := t.widgets.Create(ctx, work.Clients, t.objects)
	return err
}

func (t *trial) churn(ctx context.Context) error {
	t.stage = churned
	return t.widgets.Apply(ctx, work.Clients, t.objects)
}
