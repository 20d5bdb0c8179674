package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/history"
	"github.com/outrigger-project/outrigger/store"
)

const defaultHistorySize, minHistorySize, maxHistorySize = 4 << 20, 128 << 10, 64 << 20

func (c *Config) completeHistory() error {
	limit := cmp.Or(c.Store.MaxSize, 1<<40)
	switch size := c.HistorySize; {
	case size == 0:
		c.HistorySize = min(defaultHistorySize, limit/16)
	case size > 0 && size < minHistorySize || size > maxHistorySize:
		return fmt.Errorf("a history of %d bytes is out of range; give from %dKi to %dMi", size, minHistorySize>>10, maxHistorySize>>20)
	case size > limit/4:
		return fmt.Errorf("a history of %d bytes would crowd a store of %d; give a quarter of that at most", size, limit)
	}
	return nil
}

func (s *Server) openHistory() {
	s.history = history.New(history.Config{
		Store: s.store, Registry: s.registry, Size: int(max(s.cfg.HistorySize, 0)), Unlocked: s.encryption.Check, Log: s.cfg.Logger,
	})
}

// saveHistory comes before whatever drops the store's log, or goes on without it. None
// of those is worth giving up for history's sake.
func (s *Server) saveHistory(ctx context.Context) {
	if err := s.history.Save(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
		s.cfg.Logger.Warn("could not save the latest history", "error", err)
	}
}

// saveLastHistory is for a backup, a compaction or a migration of the stopped server.
func (s *Server) saveLastHistory(shutdownBegan time.Time) {
	if s.store.Err() != nil {
		return
	}
	left := s.cfg.ShutdownTimeout - s.cfg.unwindTime() - time.Since(shutdownBegan)
	ctx, cancel := context.WithTimeout(context.Background(), min(left, s.cfg.drainTime()))
	defer cancel()
	s.saveHistory(ctx)
}

// forgetful is an engine that gives notice before it drops its log.
type forgetful struct {
	store.Store
	notice func(context.Context)
}

func (f forgetful) Forget(ctx context.Context, upTo store.Version) error {
	f.notice(ctx)
	return f.Store.Forget(ctx, upTo)
}
