package deployments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
)

// keeper makes each config's rollouts and status follow from its spec.
type keeper struct {
	client *installers.Client
	// turn keeps the three observers from racing each other for one config.
	turn sync.Mutex
}

func (k *keeper) configChanged(ctx context.Context, namespace, name string) error {
	left, err := k.sync(ctx, namespace, name)
	if err == nil && left > 0 {
		return installers.ObserveAgain(left)
	}
	return err
}

func (k *keeper) rolloutChanged(ctx context.Context, namespace, name string) error {
	config, version := splitRolloutName(name)
	if version == 0 {
		return nil
	}
	return k.configChanged(ctx, namespace, config)
}

func (k *keeper) streamChanged(ctx context.Context, namespace, stream string) (failure error) {
	for c, err := range configs().Client(k.client).List(ctx) {
		if err != nil {
			return fmt.Errorf("list deployment configs: %w", err)
		}
		follows := func(t *imageTrigger) bool {
			in, name := imagestream.StreamOf(c.Namespace, t.From)
			return t.Automatic && in == namespace && name == stream
		}
		if slices.ContainsFunc(slices.Collect(c.imageTriggers()), follows) {
			_, err := k.sync(ctx, c.Namespace, c.Name)
			failure = cmp.Or(failure, err) // one config must not hold up the others
		}
	}
	return failure
}

// sync returns how long an unfinished rollout has left, if there is one.
func (k *keeper) sync(ctx context.Context, namespace, name string) (left time.Duration, _ error) {
	k.turn.Lock()
	defer k.turn.Unlock()
	c, err := configs().Client(k.client).In(namespace).Get(ctx, name)
	if apierrors.IsNotFound(err) || err == nil && c.DeletionTimestamp != nil {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	p := &pass{client: k.client, config: c}
	if p.history, err = historyOf(ctx, k.client, c); err != nil {
		return 0, err
	}
	for _, step := range [...]func(context.Context) error{p.trigger, p.record, p.conclude, p.scale, p.prune, p.report} {
		if err := step(ctx); err != nil {
			return 0, err
		}
	}
	return p.left, p.refusal
}

// pass is one sync of one config. Each step writes only what has changed.
type pass struct {
	client  *installers.Client
	config  *deploymentConfig
	history history

	// awaited says which image the next rollout waits for.
	awaited error
	// refusal says why the latest version could not be recorded.
	refusal error
	left    time.Duration
}

func (p *pass) latest() *rollout { return p.history.of(p.config.Status.LatestVersion) }

// trigger reads the automatic triggers' tags, and starts a version if one is due.
func (p *pass) trigger(ctx context.Context) (err error) {
	c, changed := p.config, false
	if c.Spec.Paused {
		return nil
	}
	template := c.Spec.Template.DeepCopy()
	for t := range c.imageTriggers() {
		var missing error = unresolvedError{t.From.Name, errors.New("its trigger is not automatic; run oc rollout latest")}
		if last := t.LastTriggeredImage; t.Automatic {
			if missing = t.resolve(ctx, p.client, c); missing != nil && !errors.As(missing, &unresolvedError{}) {
				return missing
			}
			changed = changed || t.LastTriggeredImage != last
		}
		if t.holdsUp(c) {
			p.awaited = cmp.Or(p.awaited, missing)
		}
	}
	if why := c.due(p.latest()); why != nil && p.awaited == nil {
		c.advance(why)
		changed = true
	}
	if changed || !equality.Semantic.DeepEqual(template, &c.Spec.Template) {
		p.config, err = configs().Client(p.client).Update(ctx, c)
	}
	return err
}

// record creates the rollout of the latest version, if that has none.
func (p *pass) record(ctx context.Context) error {
	c := p.config
	if c.Status.LatestVersion == 0 || c.Spec.Paused || p.latest() != nil {
		return nil
	}
	r, err := newRollout(c)
	if err == nil {
		r, err = rollouts(p.client, c.Namespace).Create(ctx, r)
	}
	switch name := rolloutName(c.Name, c.Status.LatestVersion); {
	case apierrors.IsAlreadyExists(err):
		p.refusal = fmt.Errorf("the replication controller %q is not this config's; delete it, or roll out again", name)
	case err != nil:
		p.refusal = fmt.Errorf("create the replication controller %q: %w", name, err)
	default:
		p.history = append(p.history, r)
	}
	return nil
}

func (p *pass) conclude(ctx context.Context) error {
	for _, r := range p.history {
		if r.finished() {
			continue
		}
		if left := r.conclude(p.config.Status.LatestVersion, time.Now()); left > 0 {
			p.left = left
			continue
		}
		r.Spec.Replicas = new(p.replicasOf(r))
		if err := p.update(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) replicasOf(r *rollout) int32 {
	if r != p.history.active() || p.config.Spec.Test {
		return 0
	}
	return p.config.Spec.Replicas
}

// scale gives the active version all replicas. While an executor is at work, they
// are its to move.
func (p *pass) scale(ctx context.Context) error {
	if latest := p.latest(); latest != nil && !latest.finished() && latest.phase() != phaseNew {
		return nil
	}
	for _, r := range p.history {
		if want := p.replicasOf(r); r.finished() && ptr.Deref(r.Spec.Replicas, 0) != want {
			r.Spec.Replicas = &want
			if err := p.update(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) update(ctx context.Context, r *rollout) error {
	r.APIVersion, r.Kind = "v1", "ReplicationController" // which the items of a list lack
	updated, err := rollouts(p.client, r.Namespace).Update(ctx, r)
	if err != nil {
		return fmt.Errorf("update the rollout %s: %w", r.Name, err)
	}
	*r = *updated
	return nil
}

// prune deletes the oldest versions past the limit. The latest and the active one do not count.
func (p *pass) prune(ctx context.Context) error {
	latest, active := p.latest(), p.history.active()
	old := slices.DeleteFunc(slices.Clone(p.history), func(r *rollout) bool {
		return r == latest || r == active || !r.finished() || r.DeletionTimestamp != nil
	})
	for _, r := range old[:max(len(old)-int(ptr.Deref(p.config.Spec.RevisionHistoryLimit, defaultHistoryLimit)), 0)] {
		if err := rollouts(p.client, r.Namespace).Delete(ctx, r.Name); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete the old rollout %s: %w", r.Name, err)
		}
	}
	return nil
}
