package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// prompt is how soon an answer comes over a sound link.
const prompt = 5 * time.Second

// LinkError is a request that got no answer.
type LinkError struct {
	// Sent is set if the server may have got the request, and acted on it.
	Sent bool

	server string
	cause  error
}

func (e *LinkError) Error() string {
	if e.distrusted() {
		return fmt.Sprintf("cannot trust %s: %v; check the kubeconfig, or give --tls-server-name", e.server, e.cause)
	}
	return fmt.Sprintf("no answer from %s: %v", e.server, e.cause)
}

func (e *LinkError) Unwrap() error { return e.cause }

func (e *LinkError) distrusted() bool {
	return errors.As(e.cause, new(*tls.CertificateVerificationError))
}

// Unanswered reports whether err leaves the question open: the link is down, or the
// server cannot reach its store.
func Unanswered(err error) bool {
	if link, ok := errors.AsType[*LinkError](err); ok {
		return !link.distrusted()
	}
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || refusal.ErrStatus.Details != nil && len(refusal.ErrStatus.Details.Causes) > 0 {
		return false
	}
	code := refusal.ErrStatus.Code
	return code == http.StatusBadGateway || code == http.StatusServiceUnavailable || code == http.StatusGatewayTimeout
}

// Uncertain reports whether a write that failed with err may have been made all the same.
func Uncertain(err error) bool {
	if link, ok := errors.AsType[*LinkError](err); ok {
		return link.Sent
	}
	return Unanswered(err)
}

// Persist repeats try while it goes unanswered, until the server has been silent for
// the time of one request after the deadline. Each try is given longer than the one
// before, so that neither a dead link nor a slow one defeats it.
func (c *Client) Persist(ctx context.Context, deadline time.Time, try func(context.Context) error) error {
	if now := time.Now(); deadline.Before(now) {
		deadline = now
	}
	deadline = deadline.Add(c.timeout)
	for tries, allowed := 0, prompt; ; tries++ {
		bounded, cancel := context.WithTimeoutCause(ctx, allowed, fmt.Errorf("waited for %s", allowed))
		err := try(bounded)
		if bounded.Err() != nil {
			allowed += prompt
		}
		cancel()
		if !Unanswered(err) || ctx.Err() != nil || c.timeout > 0 && time.Now().After(deadline) {
			return err
		}
		if tries == 0 {
			c.say(err.Error() + "; trying again")
		}
		if Pause(ctx, time.Second/2) != nil {
			return err
		}
	}
}

// SayIfSlow tells the user text, unless stop is called promptly.
func (c *Client) SayIfSlow(text string) (stop func()) {
	said := make(chan struct{})
	timer := time.AfterFunc(prompt, func() {
		defer close(said)
		c.say(text)
	})
	return func() {
		if !timer.Stop() {
			<-said
		}
	}
}

// Pause waits for d, unless ctx ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
