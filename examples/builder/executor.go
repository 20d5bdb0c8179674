package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
)

const (
	// rolePause is the wait for a role that the plugin has not been given yet.
	rolePause = 4 * time.Second
	// claimPause follows a claim that the server could not answer.
	claimPause = 10 * time.Second
)

// executor runs one build at a time.
type executor struct {
	name       string
	client     *installers.Client
	log        *slog.Logger
	namespaces []string
	workDir    string
	wake       chan struct{}
}

// watch wakes the worker for any change, since the end of one build may be another's
// turn. It waits for its role, which an operator may well give it later.
func (e *executor) watch(ctx context.Context, namespace string) error {
	for warned := false; ; warned = true {
		err := e.builds(namespace).Watch(ctx, func(watch.EventType, *build) error {
			select {
			case e.wake <- struct{}{}:
			default:
			}
			return nil
		})
		if !apierrors.IsForbidden(err) {
			return err
		}
		if !warned {
			e.log.Warn("waiting for the role system:build-executor", "namespace", namespace, "error", err)
		}
		select {
		case <-time.After(rolePause):
		case <-ctx.Done():
			return nil
		}
	}
}

// work runs each build that it can claim, until ctx ends.
func (e *executor) work(ctx context.Context) error {
	removeLeftovers(e.workDir)
	for ctx.Err() == nil {
		b, err := e.claimNext(ctx)
		if b != nil {
			e.run(ctx, b)
			continue
		}
		var retry <-chan time.Time
		if err != nil && ctx.Err() == nil {
			e.log.Warn("cannot claim a build", "error", err)
			retry = time.After(claimPause)
		}
		select {
		case <-e.wake:
		case <-retry:
		case <-ctx.Done():
		}
	}
	return nil
}

// claimNext returns the oldest build whose turn it is, or nil. A build with
// nothing to clone and nothing to run is left to other executors.
func (e *executor) claimNext(ctx context.Context) (_ *build, problems error) {
	var waiting []*build
	for _, namespace := range e.namespaces {
		for b, err := range e.builds(namespace).MatchingFields("status=" + phaseNew).List(ctx) {
			switch {
			case apierrors.IsForbidden(err), apierrors.IsNotFound(err): // watch reports those
			case err != nil:
				problems = errors.Join(problems, err)
			case b.Spec.Source.Git != nil || b.command() != nil:
				waiting = append(waiting, b)
			}
		}
	}
	slices.SortStableFunc(waiting, func(a, b *build) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, b := range waiting {
		claimed, err := e.post(ctx, b, "claim", "BuildClaim", message{})
		if err == nil {
			return claimed, nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			problems = errors.Join(problems, err)
		}
	}
	return nil, problems
}

// run returns once the build's processes have ended and its outcome is reported.
func (e *executor) run(ctx context.Context, b *build) {
	r := &reporter{executor: e, build: b}
	if err := r.send(ctx, message{Phase: phaseRunning}); err != nil {
		e.log.Warn("cannot start a build", "namespace", b.Namespace, "build", b.Name, "error", err)
		return
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	go e.stopAtEnd(working, b, stop)

	j := &job{build: b}
	failure := j.run(working, e.workDir, r.relay)
	outcome := message{Phase: phaseFailed, Revision: j.revision}
	switch {
	case failure == nil:
		outcome.Phase, outcome.Message = phaseComplete, "Every step succeeded. This executor makes no image."
	case ctx.Err() != nil:
		outcome.Reason, outcome.Message = "ExecutorStopped", "The executor was stopped."
	default:
		outcome.Reason, outcome.Message = j.step, fmt.Sprintf("%.1000s", failure)
	}
	if ctx.Err() != nil { // the plugin is stopping, and takes a moment for this last report
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
	}
	// A conflict says that the build has ended without us, as by a cancel.
	if err := r.send(ctx, outcome); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		e.log.Warn("cannot report a build's outcome", "namespace", b.Namespace, "build", b.Name, "error", err)
	}
}

// stopAtEnd calls stop when the build is cancelled, deleted or past its deadline.
// Should the watch fail, the next report finds that out.
func (e *executor) stopAtEnd(ctx context.Context, b *build, stop func()) {
	_ = e.builds(b.Namespace).MatchingFields("metadata.name="+b.Name).Watch(ctx, func(change watch.EventType, now *build) error {
		if change == watch.Deleted || now.UID != b.UID || now.Status.Phase != phaseRunning {
			stop()
		}
		return nil
	})
}
