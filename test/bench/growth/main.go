// Growth measures Outrigger at its usual size and at ten times that, and what plugins and elections cost.
// It fails on a wrong reply, and not on a claim that does not hold. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/outrigger-project/outrigger/test/bench/internal/command"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
)

func main() { command.Main(run) }

// An experiment starts the servers that it needs, and adds rows to the tables.
type experiment struct {
	name string
	run  func(*lab, context.Context) error
}

func experiments() []experiment {
	return []experiment{
		{"objects", (*lab).objects},
		{"definitions", (*lab).definitions},
		{"watchers", (*lab).watchers},
		{"bindings", (*lab).bindings},
		{"lists", (*lab).lists},
		{"updates", (*lab).updates},
		{"plugin", (*lab).plugin},
		{"election", (*lab).election},
	}
}

func run(ctx context.Context, args []string, out io.Writer, progress *log.Logger) error {
	o, flags := command.NewOptions("growth", progress.Writer())
	chosen := command.Choose(flags, "figures", experiments(), func(e experiment) string { return e.name })
	if err := o.Parse(flags, args); err != nil {
		return err
	}
	if o.Profile.Wanted() && len(*chosen) != 1 {
		return errors.New("a profile needs -figures with one name")
	}
	recipe, err := o.Outrigger(ctx)
	if err != nil {
		return err
	}
	// The size of the heap is read from its profile, and a slow machine needs over a minute for 1 GB of lists.
	l := &lab{Options: o, recipe: recipe.With("--profiling", "--request-timeout=15m"), progress: progress}
	for _, e := range *chosen {
		progress.Print(e.name)
		if err = l.conduct(ctx, e); err != nil {
			err = fmt.Errorf("%s: %w", e.name, err)
			break
		}
	}
	// What was measured before a failure is still worth having.
	_, writeErr := io.WriteString(out, l.markdown())
	return errors.Join(err, writeErr)
}

// A lab is what experiments share.
type lab struct {
	*command.Options
	tables
	recipe   server.Recipe
	progress *log.Logger
	// servers are those of the present experiment.
	servers []*server.Server
}

func (l *lab) conduct(ctx context.Context, e experiment) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := e.run(l, ctx)
	for _, s := range l.servers {
		err = errors.Join(err, s.Died())
		s.Remove()
	}
	l.servers = nil
	return err
}
