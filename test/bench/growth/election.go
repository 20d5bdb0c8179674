package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/report"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/usage"
	"github.com/outrigger-project/outrigger/test/bench/internal/work"
)

// What client-go's documentation gives as the defaults, and controller-runtime has.
const leaseDuration, renewDeadline, retryPeriod = 15 * time.Second, 10 * time.Second, 2 * time.Second

// election has one leader renew its Lease in a store of the usual size, whose history is full.
func (l *lab) election(ctx context.Context) error {
	if !usage.CountsWrites(l.Dir) {
		l.progress.Printf("writes to %s are not counted, so this is left out: name a folder on a disk with -dir", l.Dir)
		return nil
	}
	s, err := l.start(ctx, l.Count(10_000))
	if err != nil {
		return err
	}
	if err := s.widgets.Apply(ctx, work.Clients, s.widgets.Len()); err != nil {
		return err
	}
	if err := s.widgets.Check(); err != nil {
		return err
	}
	elector, lock, err := newElector(s)
	if err != nil {
		return err
	}
	var leading sync.WaitGroup
	defer leading.Wait()
	ctx, resign := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer resign()
	leading.Go(func() { elector.Run(ctx) })
	// Counting from one renewal to another keeps the figure free of where the window falls.
	if err := lock.await(ctx, 1); err != nil {
		return err
	}
	return l.Profile.During(ctx, s.Server, func() error {
		renewals, start := l.Count(10), time.Now()
		written, err := s.Processes().Write(func() error { return lock.await(ctx, renewals) })
		if err != nil {
			return err
		}
		l.costs.put("A leader's renewal, bytes written", report.Bytes(float64(written)/float64(renewals)))
		l.costs.put("One leader election, bytes written", report.Bytes(float64(written)/time.Since(start).Hours()*24)+"/day")
		return nil
	})
}

func newElector(s *site) (*leaderelection.LeaderElector, *observedLock, error) {
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(s.Dir, server.Kubeconfig))
	if err != nil {
		return nil, nil, err
	}
	lease, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, "default", "controller",
		resourcelock.ResourceLockConfig{Identity: "leader"}, config, renewDeadline)
	if err != nil {
		return nil, nil, err
	}
	lock := &observedLock{Interface: lease, renewed: make(chan error)}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
	})
	return elector, lock, err
}

// observedLock tells how each renewal went.
type observedLock struct {
	resourcelock.Interface
	renewed chan error
}

func (o *observedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := o.Interface.Update(ctx, record)
	select {
	case o.renewed <- err:
	case <-ctx.Done():
	}
	return err
}

func (o *observedLock) await(ctx context.Context, renewals int) error {
	for range renewals {
		select {
		case err := <-o.renewed:
			if err != nil {
				return fmt.Errorf("renew the lease: %w", err)
			}
		case <-time.After(client.Patience):
			return errors.New("the lease is not being renewed")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
