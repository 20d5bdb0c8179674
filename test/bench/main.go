// Bench gives Outrigger and its peers the same work, checks their replies, and prints what each spent.
// It fails on a wrong reply, and not on a missed target. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/outrigger-project/outrigger/test/bench/internal/command"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/usage"
)

func main() { command.Main(run) }

// A contender is a column of the table.
type contender struct {
	name, title string
	peer        bool
	recipe      func(context.Context) (server.Recipe, error)
}

const outrigger = "outrigger"

func contenders(o *command.Options) []contender {
	return []contender{
		{name: outrigger, title: "Outrigger", recipe: func(ctx context.Context) (server.Recipe, error) { return o.Outrigger(ctx) }},
		{name: "etcd", title: "On etcd", peer: true, recipe: server.OnEtcd},
		{name: "kine", title: "On kine", peer: true, recipe: server.OnKine},
		{name: "floor", title: "Floor", recipe: server.Floor},
	}
}

func run(ctx context.Context, args []string, out io.Writer, progress *log.Logger) error {
	o, flags := command.NewOptions("bench", progress.Writer())
	servers := command.Choose(flags, "servers", contenders(o), func(c contender) string { return c.name })
	chosen := command.Choose(flags, "figures", figures(), func(f figure) string { return f.name })
	if err := o.Parse(flags, args); err != nil {
		return err
	}
	if o.Profile.Wanted() && (len(*chosen) != 1 || (*chosen)[0].unprofiled || len(*servers) != 1 || (*servers)[0].name != outrigger) {
		return errors.New("a profile needs -servers=outrigger, and -figures with one name other than size, start or restart")
	}
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return err
	}
	onDisk := usage.CountsWrites(o.Dir)
	if !onDisk {
		progress.Printf("writes to %s are not counted, so those rows are left out: name a folder on a disk with -dir", o.Dir)
	}

	// Everything is built first, so that a missing peer is known at once.
	recipes := make([]server.Recipe, len(*servers))
	for i, c := range *servers {
		progress.Printf("%s: build", c.name)
		var err error
		if recipes[i], err = c.recipe(ctx); err != nil {
			return err
		}
	}
	var columns []column
	for i, c := range *servers {
		t := &trial{Options: o, recipe: recipes[i], onDisk: onDisk, results: results{}}
		if err := t.run(ctx, *chosen, func(figure string) { progress.Printf("%s: %s", c.name, figure) }); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		columns = append(columns, column{c, t.results})
	}
	_, err := io.WriteString(out, table(columns, sizesAt(o)))
	return err
}
