package projects

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
)

const (
	// everything stands for all namespaces, where the name of one is expected.
	everything = ""
	// maxPending is how many names a slow watcher collects before it gets everything.
	maxPending = 256
	rbacPath   = "/apis/rbac.authorization.k8s.io/v1/"
)

// changes tells watchers which projects to look at again. All of them share one watch
// of namespaces and of each RBAC kind, which runs only while there are any.
type changes struct {
	api *installers.Client
	log *slog.Logger

	mu          sync.Mutex
	subscribers map[*pending]bool
	stop        func()
}

// pending is what one watcher has yet to look at.
type pending struct {
	mu    sync.Mutex
	names map[string]bool
	ready chan struct{}
}

func (p *pending) add(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if name == everything || len(p.names) == maxPending {
		p.names = map[string]bool{everything: true}
	} else if !p.names[everything] {
		p.names[name] = true
	}
	select {
	case p.ready <- struct{}{}:
	default:
	}
}

func (p *pending) next(ctx context.Context) ([]string, error) {
	select {
	case <-p.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	defer clear(p.names)
	return slices.Sorted(maps.Keys(p.names)), nil
}

// subscribe starts with everything pending.
func (c *changes) subscribe() (_ *pending, unsubscribe func()) {
	p := &pending{ready: make(chan struct{}, 1)}
	p.add(everything)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.subscribers) == 0 {
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { c.run(ctx) })
		c.subscribers, c.stop = map[*pending]bool{}, func() { cancel(); running.Wait() }
	}
	c.subscribers[p] = true
	return p, func() {
		c.mu.Lock()
		delete(c.subscribers, p)
		last, stop := len(c.subscribers) == 0, c.stop
		c.mu.Unlock()
		if last {
			stop()
		}
	}
}

func (c *changes) publish(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for p := range c.subscribers {
		p.add(name)
	}
}

func (c *changes) run(ctx context.Context) {
	for {
		err := c.follow(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			c.log.Debug("watching again for changes to projects", "cause", err)
		}
	}
}

// follow publishes everything once it knows where each watch starts, which leaves no
// gap. It returns when one of them ends.
func (c *changes) follow(ctx context.Context) error {
	starts := map[string]string{}
	for _, path := range []string{namespacesPath, rbacPath + "roles", rbacPath + "rolebindings", rbacPath + "clusterroles", rbacPath + "clusterrolebindings"} {
		var list metav1.PartialObjectMetadataList
		if err := c.api.Call(ctx, http.MethodGet, path+"?limit=1", nil, &list); err != nil {
			return err
		}
		starts[path] = list.ResourceVersion
	}
	c.publish(everything)
	group, ctx := errgroup.WithContext(ctx)
	for path, start := range starts {
		group.Go(func() error { return fmt.Errorf("watch %s: %w", path, c.stream(ctx, path, start)) })
	}
	return group.Wait()
}

func (c *changes) stream(ctx context.Context, path, start string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, path+"?watch=true&resourceVersion="+url.QueryEscape(start), nil)
	if err != nil {
		return err
	}
	resp, err := c.api.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	for events := json.NewDecoder(resp.Body); ; {
		var event struct {
			Type   watch.EventType              `json:"type"`
			Object metav1.PartialObjectMetadata `json:"object"`
		}
		switch err := events.Decode(&event); {
		case err != nil:
			return err
		case resp.StatusCode != http.StatusOK || event.Type == watch.Error:
			return fmt.Errorf("the server has ended it (%s)", resp.Status)
		case path == namespacesPath:
			c.publish(event.Object.Name)
		default:
			c.publish(event.Object.Namespace) // which for the cluster's is everything
		}
	}
}
