package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/work"
)

// A site is a running Outrigger with widgets.
type site struct {
	*server.Server
	admin   *client.Client
	widgets *work.Widgets
}

// start runs one until the experiment ends.
func (l *lab) start(ctx context.Context, widgets int) (*site, error) {
	s, err := l.prepare(l.recipe)
	if err != nil {
		return nil, err
	}
	return s, s.open(ctx, widgets)
}

func (l *lab) prepare(recipe server.Recipe) (*site, error) {
	s, err := server.New(recipe, l.Dir)
	if err != nil {
		return nil, err
	}
	l.servers = append(l.servers, s)
	return &site{Server: s}, nil
}

func (s *site) open(ctx context.Context, widgets int) (err error) {
	if _, err := s.Start(ctx, server.Admin, "/readyz"); err != nil {
		return err
	}
	if s.admin, err = s.Dial(ctx, server.Admin); err != nil {
		return err
	}
	if s.widgets, err = work.Install(ctx, s.Server); err != nil {
		return err
	}
	if err := s.widgets.CheckGuards(ctx); err != nil {
		return err
	}
	return s.fill(ctx, widgets)
}

// fill adds n widgets, in batches, since replies are kept until they are checked.
func (s *site) fill(ctx context.Context, n int) error {
	const batch = 10_000
	for ; n > 0; n -= batch {
		if _, err := s.widgets.Create(ctx, 3*work.Clients, min(n, batch)); err != nil {
			return err
		}
		if err := s.widgets.Check(); err != nil {
			return err
		}
	}
	return nil
}

// send has the administrator make n requests.
func (s *site) send(ctx context.Context, n int, request func(i int) client.Request) error {
	return client.Each(ctx, 8, n, func(ctx context.Context, i int) error {
		_, err := s.admin.Do(ctx, request(i))
		return err
	})
}

// liveHeap returns the bytes that survive a collection.
func (s *site) liveHeap(ctx context.Context) (float64, error) {
	// A sync.Pool keeps its contents through one collection.
	if _, err := s.admin.Get(ctx, "/debug/pprof/heap?gc=1"); err != nil {
		return 0, err
	}
	text, err := s.admin.Get(ctx, "/debug/pprof/heap?gc=1&debug=1")
	if err != nil {
		return 0, err
	}
	_, text, _ = bytes.Cut(text, []byte("\n# HeapAlloc = "))
	var size float64
	if _, err := fmt.Sscan(string(text), &size); err != nil {
		return 0, fmt.Errorf("find HeapAlloc in the heap profile: %w", err)
	}
	return size, nil
}

// A pair is a site of the usual size, and one that has ten times as much of something.
type pair [2]*site

// pair starts both with some widgets, and has grow add usual and 10 × usual things.
func (l *lab) pair(ctx context.Context, widgets, usual int, grow func(s *site, n int) error) (p pair, err error) {
	for i, n := range []int{usual, 10 * usual} {
		if p[i], err = l.start(ctx, widgets); err != nil {
			return p, err
		}
		if err := grow(p[i], n); err != nil {
			return p, err
		}
	}
	return p, nil
}

// each takes one figure from both.
func (p pair) each(measure func(*site) (float64, error)) (got figures, err error) {
	for i, s := range p {
		if got[i], err = measure(s); err != nil {
			break
		}
	}
	return got, err
}

// timeEach returns the processor time of one of n operations: the median of some rounds.
// The sites take turns, so that a change in the machine's pace falls on both.
func (p pair) timeEach(n int, operations func(s *site, n int) error) (figures, error) {
	const rounds = 5
	var times [2][]float64
	for range rounds {
		got, err := p.each(func(s *site) (float64, error) {
			spent, err := s.Processes().Spend(func() error { return operations(s, n) })
			if err != nil {
				return 0, err
			}
			return spent.Seconds() / float64(n), s.widgets.Check()
		})
		if err != nil {
			return got, err
		}
		times[0], times[1] = append(times[0], got[0]), append(times[1], got[1])
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return figures{times[0][rounds/2], times[1][rounds/2]}, nil
}
