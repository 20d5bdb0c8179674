package install

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/work"
)

// cleanupTimeout bounds all cleanups of one installer.
const cleanupTimeout = 10 * time.Second

// installation is what one run of an installer added.
type installation struct {
	installers.Container
	source catalog.Source

	mu sync.Mutex
	// stop is set once the tasks have started, or never will.
	stop    context.CancelFunc
	tasks   sync.WaitGroup
	cleaned bool
	// observedBy last started the observers. unobserved says that none may again.
	observedBy    *observing
	stopObservers func()
	unobserved    bool
}

func (in *installation) startTasks(ctx context.Context) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.stop != nil {
		return
	}
	ctx, in.stop = context.WithCancel(ctx)
	for _, task := range in.Tasks {
		// The queue supplies the backoff, and survives a panic.
		queue := work.New(work.Config[string]{Name: "tasks", Log: in.Log, Handle: func(ctx context.Context, _ string) error { return task.Run(ctx) }})
		queue.Add(task.Name)
		in.tasks.Go(func() { _ = queue.Run(ctx) }) // a queue returns no error
	}
}

func (in *installation) stopTasks() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.stop == nil {
		in.stop = func() {}
	}
	in.stop()
	in.tasks.Wait()
}

// takeDown ends the tasks and the observers, and then runs the cleanups, once.
func (in *installation) takeDown(ctx context.Context) error {
	in.stopTasks()
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.unobserved = true; in.stopObservers != nil {
		in.stopObservers()
	}
	if in.cleaned {
		return nil
	}
	in.cleaned = true
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	var errs []error
	for _, cleanup := range slices.Backward(in.Cleanups) {
		errs = append(errs, cleanup(ctx))
	}
	return errors.Join(errs...)
}
