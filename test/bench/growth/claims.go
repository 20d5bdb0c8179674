package main

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/report"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/work"
)

// someWidgets is how many there are when something else grows.
const someWidgets = 1000

func (l *lab) objects(ctx context.Context) error {
	usual := l.Count(10_000)
	p, err := l.pair(ctx, 0, usual, func(s *site, n int) error { return s.fill(ctx, n) })
	if err != nil {
		return err
	}
	title := sizes(usual, "objects")
	return l.Profile.During(ctx, p[1].Server, func() error {
		heap, err := p.each(func(s *site) (float64, error) { return s.liveHeap(ctx) })
		if err != nil {
			return err
		}
		l.staysFlat(title+": live heap", report.Bytes, heap)
		return l.getAndCreate(ctx, p, title)
	})
}

func (l *lab) getAndCreate(ctx context.Context, p pair, title string) error {
	if err := l.get(ctx, p, title); err != nil {
		return err
	}
	return l.timed(p, title+": create", 500, func(s *site, n int) error {
		_, err := s.widgets.Create(ctx, work.Clients, n)
		return err
	})
}

func (l *lab) get(ctx context.Context, p pair, title string) error {
	return l.timed(p, title+": get", 2000, func(s *site, n int) error { return s.widgets.Get(ctx, n) })
}

// timed claims that an operation's processor time is flat.
func (l *lab) timed(p pair, title string, perRound int, operations func(s *site, n int) error) error {
	got, err := p.timeEach(l.Count(perRound), operations)
	if err == nil {
		l.staysFlat(title, report.Seconds, got)
	}
	return err
}

func (l *lab) definitions(ctx context.Context) error {
	usual := l.Count(50)
	p, err := l.pair(ctx, l.Count(someWidgets), usual, func(s *site, n int) error { return s.send(ctx, n, work.Define) })
	if err != nil {
		return err
	}
	title := sizes(usual, "CRDs")
	return l.Profile.During(ctx, p[1].Server, func() error {
		text, err := p[0].admin.Get(ctx, work.DefinitionPath(0))
		if err != nil {
			return err
		}
		heap, err := p.each(func(s *site) (float64, error) { return s.liveHeap(ctx) })
		if err != nil {
			return err
		}
		each, limit := (heap[1]-heap[0])/float64(9*usual), float64(len(text))
		l.claim(title+": live heap", report.Bytes, heap, "each its text, "+report.Bytes(limit), each <= limit)
		l.costs.put("An unused CRD, live heap", report.Bytes(each))
		return l.getAndCreate(ctx, p, title)
	})
}

// watchers has one client write, so that no shared commit hides what waking them would cost.
func (l *lab) watchers(ctx context.Context) error {
	const resources = 10 // each with a connection, since one holds at most 1,000 watches
	usual := resources * l.Count(20)
	p, err := l.pair(ctx, l.Count(someWidgets), usual, func(s *site, n int) error {
		if err := s.send(ctx, resources, work.Define); err != nil {
			return err
		}
		for i := range resources {
			c, err := s.Dial(ctx, server.User)
			if err != nil {
				return err
			}
			if _, err := work.Watch(ctx, c, work.GadgetsPath(i), n/resources); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.Profile.During(ctx, p[1].Server, func() error {
		heap, err := p.each(func(s *site) (float64, error) { return s.liveHeap(ctx) })
		if err != nil {
			return err
		}
		l.costs.put("An open watch, live heap", report.Bytes((heap[1]-heap[0])/float64(9*usual)))
		return l.timed(p, sizes(usual, "watchers of other resources")+": apply", 150, func(s *site, n int) error {
			return s.widgets.Apply(ctx, 1, n)
		})
	})
}

// bindings are other users'. Half are in the user's namespace, and half apply everywhere.
func (l *lab) bindings(ctx context.Context) error {
	usual := l.Count(100)
	p, err := l.pair(ctx, l.Count(someWidgets), usual, func(s *site, n int) error {
		return s.send(ctx, n, func(i int) client.Request { return work.Bind("another-"+strconv.Itoa(i), i%2 == 0) })
	})
	if err != nil {
		return err
	}
	title := sizes(usual, "role bindings")
	return l.Profile.During(ctx, p[1].Server, func() error {
		if err := l.get(ctx, p, title); err != nil {
			return err
		}
		return l.timed(p, title+": refusal", 2000, func(s *site, n int) error {
			return client.Each(ctx, work.Clients, n, func(ctx context.Context, _ int) error {
				_, err := s.widgets.Client.Do(ctx, work.Forbidden())
				return err
			})
		})
	})
}

// updates measures one server twice, as they add up.
func (l *lab) updates(ctx context.Context) error {
	const objects = 100
	each := l.Count(1000)
	s, err := l.start(ctx, objects)
	if err != nil {
		return err
	}
	title := sizes(objects*each, "updates to 100 objects")
	return l.Profile.During(ctx, s.Server, func() error {
		var file, heap figures
		for i, more := range []int{each, 9 * each} {
			if err := s.widgets.PatchAll(ctx, more); err != nil {
				return err
			}
			info, err := os.Stat(filepath.Join(s.Dir, server.StoreFile))
			if err != nil {
				return err
			}
			file[i] = float64(info.Size())
			if heap[i], err = s.liveHeap(ctx); err != nil {
				return err
			}
		}
		l.staysFlat(title+": the store's file", report.Bytes, file)
		l.staysFlat(title+": live heap", report.Bytes, heap)
		return s.widgets.Check()
	})
}
