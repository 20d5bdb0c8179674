// Package standing ends a stream once it would no longer be let in.
//
// Each decision on a stream is made through Check. While it runs, the sources that
// it consults say what their answer rests on: a key of their Grounds, or a time.
// The decision is made again when one of those gives way, and only then. So an open
// stream costs no goroutine, and a change costs only the streams that rest on it.
package standing

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// patience bounds a repeated check. One that cannot be made has failed.
	patience = 15 * time.Second
	// clockDrift is how late an expiry can be noticed after the wall clock has been
	// set forward, which no timer follows.
	clockDrift = 5 * time.Minute
)

// Stream is the decisions on one request.
type Stream struct {
	ctx context.Context
	end context.CancelCauseFunc

	mu     sync.Mutex
	checks []*check
	// failure is the error of the check that ended the stream.
	failure error
	// doubts counts the checks that are being repeated, and settled is told when
	// that falls to zero.
	doubts  int
	settled sync.Cond
}

// check is one decision. Its stream's mutex guards the fields below decide.
type check struct {
	stream *Stream
	decide func(context.Context) error

	grounds []ground
	timers  []*time.Timer
	// running is set while decide runs, and for good once it has failed. stale says
	// that a ground has given way since it began.
	running, stale bool
}

type (
	streamKey struct{}
	checkKey  struct{}
)

// Open returns a context that ends when a repeated Check fails, with the error as
// its cause. The caller must Close the stream.
func Open(ctx context.Context) (context.Context, *Stream) {
	s := &Stream{}
	s.settled.L = &s.mu
	s.ctx, s.end = context.WithCancelCause(context.WithValue(ctx, streamKey{}, s))
	return s.ctx, s
}

// Settle waits until no decision is in doubt, and returns the error of the one that
// has ended the stream, if any. A caller that settles before each write sends nothing
// after a change that ends it.
func (s *Stream) Settle() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.doubts > 0 {
		s.settled.Wait()
	}
	return s.failure
}

// Close ends the stream, and returns once none of its checks runs.
func (s *Stream) Close() {
	s.end(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.doubts > 0 {
		s.settled.Wait()
	}
	for _, c := range s.checks {
		c.forget()
	}
}

// Check returns what decide does. If that is nil and ctx belongs to a stream, decide
// is called again, on another goroutine, whenever what it rested on gives way.
func Check(ctx context.Context, decide func(context.Context) error) error {
	s, ok := ctx.Value(streamKey{}).(*Stream)
	if !ok {
		return decide(ctx)
	}
	c := &check{stream: s, decide: decide, running: true}
	s.mu.Lock()
	s.checks = append(s.checks, c)
	s.mu.Unlock()
	if err := decide(context.WithValue(ctx, checkKey{}, c)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.running = false; c.stale {
		c.start()
	}
	return nil
}

// For has the check that ctx belongs to, if any, repeated after d.
func For(ctx context.Context, d time.Duration) {
	if c, ok := ctx.Value(checkKey{}).(*check); ok {
		c.stream.mu.Lock()
		defer c.stream.mu.Unlock()
		c.timers = append(c.timers, time.AfterFunc(d, c.doubt))
	}
}

// Until is For, up to just after a time on the wall clock.
func Until(ctx context.Context, now, expiry time.Time) {
	For(ctx, min(expiry.Sub(now), clockDrift)+time.Millisecond)
}

func (c *check) doubt() {
	c.stream.mu.Lock()
	defer c.stream.mu.Unlock()
	if c.stale = true; !c.running {
		c.start()
	}
}

func (c *check) start() {
	if c.stream.ctx.Err() == nil {
		c.running = true
		c.stream.doubts++
		go c.repeat()
	}
}

func (c *check) repeat() {
	s := c.stream
	s.mu.Lock()
	defer s.mu.Unlock()
	for c.stale && s.ctx.Err() == nil {
		c.stale = false
		c.forget()
		s.mu.Unlock()
		err := c.decideAgain()
		s.mu.Lock()
		if err != nil && s.ctx.Err() == nil {
			s.failure = err
			s.end(err)
		}
	}
	c.running = false
	if s.doubts--; s.doubts == 0 {
		s.settled.Broadcast()
	}
}

func (c *check) decideAgain() (err error) {
	defer func() { // no server's recovery reaches this goroutine
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a check panicked: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(context.WithValue(c.stream.ctx, checkKey{}, c), patience)
	defer cancel()
	return c.decide(ctx)
}

func (c *check) forget() {
	for _, g := range c.grounds {
		g.of.remove(g.key, c)
	}
	for _, timer := range c.timers {
		timer.Stop()
	}
	c.grounds, c.timers = nil, nil
}
