// Bench gives Outrigger and its peers the same work, checks their replies, and prints what each spent.
// It fails on a wrong reply, and not on a missed target. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"slices"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/command"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/usage"
)

func main() { command.Main(run) }

// A contender is a column of the table.
type contender struct {
	name, title string
	peer        bool
	build       func(context.Context) (server.Recipe, error)
}

const outrigger = "outrigger"

func contenders(o *command.Options) []contender {
	return []contender{
		{name: outrigger, title: "Outrigger", build: o.Outrigger},
		{name: "etcd", title: "On etcd", peer: true, build: server.OnEtcd},
		{name: "kine", title: "On kine", peer: true, build: server.OnKine},
		{name: "floor", title: "Floor", build: server.Floor},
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
	onDisk := usage.CountsWrites(o.Dir)
	if !onDisk {
		progress.Printf("writes to %s are not counted, so those rows are left out: name a folder on a disk with -dir", o.Dir)
	}

	// Everything is built first, so that a missing peer is known at once.
	var columns []column
	for _, c := range *servers {
		progress.Printf("%s: build", c.name)
		recipe, err := c.build(ctx)
		if err != nil {
			return err
		}
		columns = append(columns, column{c, recipe, results{}})
	}
	take := func(ctx context.Context, c column, shared bool) error {
		t := &trial{Options: o, sizes: sizesAt(o), column: c, onDisk: onDisk, progress: progress}
		return t.run(ctx, slices.DeleteFunc(slices.Clone(*chosen), func(f figure) bool { return f.shared != shared }))
	}
	if err := client.Each(ctx, len(columns), len(columns), func(ctx context.Context, i int) error { return take(ctx, columns[i], true) }); err != nil {
		return err
	}
	for _, c := range columns {
		if err := take(ctx, c, false); err != nil {
			return err
		}
	}
	_, err := io.WriteString(out, table(columns, sizesAt(o)))
	return err
}
