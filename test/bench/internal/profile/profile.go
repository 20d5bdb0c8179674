// Package profile takes Outrigger's profiles while it works.
package profile

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
)

// Options name the profiles to take.
type Options struct {
	cpu, heap string
	seconds   int
}

// Register declares the flags.
func (o *Options) Register(flags *flag.FlagSet) {
	flags.StringVar(&o.cpu, "cpuprofile", "", "write Outrigger's processor profile to `file`; the work is repeated for -seconds")
	flags.IntVar(&o.seconds, "seconds", 10, "how long the processor profile lasts")
	flags.StringVar(&o.heap, "memprofile", "", "write Outrigger's heap profile after the work to `file`, and the one before it to file.base")
}

// Wanted tells whether any profile is.
func (o Options) Wanted() bool { return o.cpu != "" || o.heap != "" }

// During runs work: once, or as often as a processor profile takes.
func (o Options) During(ctx context.Context, s *server.Server, work func() error) error {
	if !o.Wanted() {
		return work()
	}
	admin, err := s.Dial(ctx, server.Admin)
	if err != nil {
		return err
	}
	defer admin.Close()
	if o.heap == "" {
		return o.repeat(ctx, admin, work)
	}
	if err := save(ctx, admin, "heap?gc=1", o.heap+".base"); err != nil {
		return err
	}
	if err := o.repeat(ctx, admin, work); err != nil {
		return err
	}
	// Without a collection now, it shows what was in use at the last one during the work.
	return save(ctx, admin, "heap", o.heap)
}

// repeat fills the profile's time, which must be chosen in advance.
func (o Options) repeat(ctx context.Context, admin *client.Client, work func() error) error {
	if o.cpu == "" {
		return work()
	}
	saved := make(chan error, 1)
	go func() { saved <- save(ctx, admin, fmt.Sprint("profile?seconds=", o.seconds), o.cpu) }()
	for {
		if err := work(); err != nil || len(saved) > 0 {
			return errors.Join(err, <-saved)
		}
	}
}

func save(ctx context.Context, admin *client.Client, profile, file string) error {
	data, err := admin.Get(ctx, "/debug/pprof/"+profile)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}
