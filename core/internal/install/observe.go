package install

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/internal/work"
)

// An observer is called as a reconciler is.
const (
	observerWorkers = 4
	observerTimeout = time.Minute
)

// observing is one run of RunObservers.
type observing struct {
	ctx     context.Context
	catalog *catalog.Catalog
	running sync.WaitGroup
}

// RunObservers runs the installers' observers, later ones' too, until ctx ends. It
// can then be called again, as when a replica is elected once more.
func (s *Set) RunObservers(ctx context.Context) error {
	run := &observing{ctx: ctx, catalog: s.cfg.Catalog}
	s.mu.Lock()
	s.observing = run
	for _, in := range *s.active.Load() {
		run.start(in)
	}
	s.mu.Unlock()
	<-ctx.Done()
	s.mu.Lock()
	s.observing = nil
	s.mu.Unlock()
	run.running.Wait()
	return nil
}

func (o *observing) start(in *installation) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.Observers) == 0 || in.unobserved || in.observedBy == o {
		return
	}
	ctx, cancel := context.WithCancel(o.ctx)
	var own sync.WaitGroup
	for _, observer := range in.Observers {
		for _, run := range in.queuesOf(observer, o.catalog) {
			own.Go(func() { _ = run(ctx) }) // a queue returns no error
		}
	}
	in.observedBy, in.stopObservers = o, func() { cancel(); own.Wait() }
	o.running.Go(own.Wait)
}

// queuesOf returns the loops of an observer's two queues. One holds the objects to
// report, and the other supplies the backoff for the watch that fills it.
func (in *installation) queuesOf(o installers.Observer, kinds *catalog.Catalog) []func(context.Context) error {
	var changed *work.Queue[types.NamespacedName]
	report := func(ctx context.Context, key types.NamespacedName) error {
		ctx, cancel := context.WithTimeout(ctx, observerTimeout)
		defer cancel()
		err := o.Changed(ctx, key.Namespace, key.Name)
		if later, ok := errors.AsType[apierr.LaterError](err); ok {
			changed.AddAfter(key, time.Duration(later))
			return nil
		}
		return err
	}
	changed = work.New(work.Config[types.NamespacedName]{Name: o.Name, Workers: observerWorkers, Log: in.Log, Handle: report})

	objects := installers.ClientFor[metav1.PartialObjectMetadata](in.Client, o.Resource.GroupVersion().String(), o.Resource.Resource)
	objects = objects.In(o.Namespace).MatchingLabels(o.LabelSelector)
	feed := work.New(work.Config[string]{Name: o.Name, Log: in.Log, Handle: func(ctx context.Context, _ string) error {
		for table := kinds.Table(); table.Served(o.Resource) == nil; table = kinds.Table() {
			select {
			case <-table.Replaced():
			case <-ctx.Done():
				return nil
			}
		}
		return objects.Watch(ctx, func(_ watch.EventType, obj *metav1.PartialObjectMetadata) error {
			changed.Add(types.NamespacedName{Namespace: obj.Namespace, Name: obj.Name})
			return nil
		})
	}})
	feed.Add("watch " + o.Resource.GroupResource().String())
	return []func(context.Context) error{changed.Run, feed.Run}
}
