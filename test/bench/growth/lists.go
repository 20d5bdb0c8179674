package main

import (
	"context"
	"fmt"

	"github.com/outrigger-project/outrigger/test/bench/internal/client"
	"github.com/outrigger-project/outrigger/test/bench/internal/report"
	"github.com/outrigger-project/outrigger/test/bench/internal/server"
	"github.com/outrigger-project/outrigger/test/bench/internal/work"
)

// lists bounds the heap by anonymous memory, which also has stacks and what the collector has yet to return.
func (l *lab) lists(ctx context.Context) error {
	const readers, widgetBytes = 20, 1700
	usual := l.Count(5_000_000 / widgetBytes)
	p, err := l.pair(ctx, 0, usual, func(s *site, n int) error { return s.fill(ctx, n) })
	if err != nil {
		return err
	}
	megabytes, err := p.each(func(s *site) (float64, error) {
		list, err := s.widgets.Client.Get(ctx, work.Path)
		return float64(len(list)) / 1e6, err
	})
	if err != nil {
		return err
	}
	title := fmt.Sprintf("%d lists at once, of %s and %s MB", readers, report.Number(megabytes[0]), report.Number(megabytes[1]))
	return l.Profile.During(ctx, p[1].Server, func() error {
		for _, form := range work.Forms() {
			l.progress.Print("lists: ", form.Name)
			var peaks figures
			spent, err := p[1].Processes().Spend(func() (err error) {
				peaks, err = p.each(func(s *site) (float64, error) { return s.listAtOnce(ctx, readers, form) })
				return err
			})
			if err != nil {
				return err
			}
			l.costs.put(fmt.Sprintf("A list of %s MB as %s, processor time", report.Number(megabytes[1]), form.Name), report.Seconds(spent.Seconds()/readers))
			l.staysUnder(title+", as "+form.Name+": peak anonymous memory", peaks, 100<<20)
		}
		return nil
	})
}

func (s *site) listAtOnce(ctx context.Context, readers int, form work.Form) (peakAnonymous float64, err error) {
	clients := make([]*client.Client, readers)
	for i := range clients {
		if clients[i], err = s.Dial(ctx, server.User); err != nil {
			return 0, err
		}
		defer clients[i].Close()
	}
	peak := s.Processes().WatchAnonymous()
	defer peak()
	if err := s.widgets.ListAtOnce(ctx, clients, form); err != nil {
		return 0, err
	}
	return float64(peak()), s.widgets.Check()
}
