package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/store"
)

// Commits times a store's transactions.
type Commits struct{ durations *prometheus.HistogramVec }

// NewCommits returns a Commits that has seen none.
func NewCommits() *Commits {
	return &Commits{prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "outrigger_store_commit_duration_seconds", Help: "How long writes of objects took to become durable, or to fail.", Buckets: durationBounds(),
	}, []string{"result"})}
}

// Of returns inner, with its transactions timed.
func (c *Commits) Of(inner store.Store) store.Store { return timed{inner, c} }

type timed struct {
	store.Store
	commits *Commits
}

func (t timed) Commit(ctx context.Context, ops []store.Op) (store.Version, error) {
	start, result := time.Now(), "ok"
	first, err := t.Store.Commit(ctx, ops)
	if controller.Conflicted(err) {
		result = "conflict"
	} else if err != nil {
		result = "error"
	}
	t.commits.durations.WithLabelValues(result).Observe(time.Since(start).Seconds())
	return first, err
}
