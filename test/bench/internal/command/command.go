// Package command holds what the benchmark's programs share: their flags, and how they end.
package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/outrigger-project/outrigger/test/bench/internal/profile"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
)

// Main runs a program, whose tables go to standard output and all else to standard error.
// A signal ends its context, so that it can stop its servers.
func Main(run func(ctx context.Context, args []string, out io.Writer, progress *log.Logger) error) {
	debug.SetGCPercent(400) // the client's collector would take cores from the server
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed standard error must not end the program before it has stopped its servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	progress := log.New(os.Stderr, "", log.Ltime)
	err := run(ctx, os.Args[1:], os.Stdout, progress)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		progress.Fatal(err)
	}
}

// Options are the flags that every program has.
type Options struct {
	// Dir is where servers keep their data.
	Dir     string
	Profile profile.Options

	binary string
	env    []string
	scale  float64
}

// NewOptions declares them in a new set, which explains itself to help.
func NewOptions(name string, help io.Writer) (*Options, *flag.FlagSet) {
	o, flags := &Options{}, flag.NewFlagSet(name, flag.ContinueOnError)
	flags.SetOutput(help)
	flags.StringVar(&o.Dir, "dir", server.Home(), "the `folder` for the servers' data, on the disk to be measured")
	flags.StringVar(&o.binary, "outrigger", "", "a finished outrigger `binary`; by default it is built")
	flags.Float64Var(&o.scale, "scale", 1, "multiplies every count and every wait")
	flags.Func("env", "a `NAME=VALUE` for Outrigger's environment, which is otherwise empty; may be repeated", func(value string) error {
		if strings.Index(value, "=") < 1 {
			return errors.New("it must be NAME=VALUE, such as GOGC=200")
		}
		o.env = append(o.env, value)
		return nil
	})
	o.Profile.Register(flags)
	return o, flags
}

// Parse reads the command line.
func (o *Options) Parse(flags *flag.FlagSet, args []string) error {
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: there are only flags, which -help lists", flags.Arg(0))
	case !(o.scale > 0 && o.scale <= 10):
		return fmt.Errorf("-scale is %v: it must be above 0, and at most 10", o.scale)
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return err
	}
	o.Dir = dir
	return os.MkdirAll(dir, 0o755)
}

// Outrigger returns the recipe for the chosen binary.
func (o *Options) Outrigger(ctx context.Context) (server.Recipe, error) {
	recipe, err := server.Outrigger(ctx, o.binary)
	recipe.Env = o.env
	if o.Profile.Wanted() {
		recipe = recipe.With("--profiling")
	}
	return recipe, err
}

// Count scales a count, to no less than 1.
func (o *Options) Count(n int) int { return max(1, int(math.Round(float64(n)*o.scale))) }

// Wait scales a time.
func (o *Options) Wait(d time.Duration) time.Duration { return time.Duration(float64(d) * o.scale) }

// Choose declares a flag that picks from all by name. The choice keeps the order of all, and is all by default.
func Choose[T any](flags *flag.FlagSet, flagName string, all []T, name func(T) string) *[]T {
	var names []string
	for _, item := range all {
		names = append(names, name(item))
	}
	known, chosen := strings.Join(names, ","), all
	flags.Func(flagName, "the `names` to run, of "+known+" (default all)", func(value string) error {
		wanted := strings.Split(strings.ReplaceAll(value, " ", ""), ",")
		for _, w := range wanted {
			if !slices.Contains(names, w) {
				return fmt.Errorf("%q is not one of %s", w, known)
			}
		}
		chosen = slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !slices.Contains(wanted, name(item)) })
		return nil
	})
	return &chosen
}
