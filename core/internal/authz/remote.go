package authz

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/internal/standing"
)

const (
	// callTimeout bounds one review, the wait for a connection included.
	callTimeout    = 5 * time.Second
	maxConnections = 32
	maxAnswer      = 1 << 20
	// These two bound the memory of answers.
	maxRemembered = 4096
	maxReason     = 1024
	// minStanding keeps open streams from flooding a webhook whose answers are not kept.
	minStanding = 10 * time.Second
)

// RemoteConfig describes an authorization webhook.
type RemoteConfig struct {
	// File is a kubeconfig whose current context leads to it.
	File string
	// AllowedTTL and RefusedTTL are how long its answers are kept, if they are positive.
	AllowedTTL, RefusedTTL time.Duration
	Log                    *slog.Logger
}

// Remote sends SubjectAccessReviews of authorization.k8s.io/v1 to a webhook.
type Remote struct {
	cfg     RemoteConfig
	target  *target
	answers *cache.LRUExpireCache
	calls   singleflight.Group
	failing atomic.Bool
	// open ends with Close.
	open  context.Context
	close context.CancelFunc
}

// answer is a decision, with the time up to which it holds.
type answer struct {
	filters.Decision
	until time.Time
}

// NewRemote reads the webhook's kubeconfig. It makes no call.
func NewRemote(cfg RemoteConfig) (*Remote, error) {
	target, err := loadTarget(cfg.File)
	if err != nil {
		return nil, fmt.Errorf("load the authorization webhook's kubeconfig %s: %w", cfg.File, err)
	}
	r := &Remote{cfg: cfg, target: target, answers: cache.NewLRUExpireCache(maxRemembered)}
	r.open, r.close = context.WithCancel(context.Background())
	return r, nil
}

// Close ends the calls in progress, and drops the connections.
func (r *Remote) Close() error {
	r.close()
	r.target.transport.CloseIdleConnections()
	return nil
}

// Authorize is a filters.Authorizer. It fails with a 503 if the webhook does.
func (r *Remote) Authorize(ctx context.Context, access filters.Access) (filters.Decision, error) {
	a, err := r.recall(ctx, access)
	standing.For(ctx, max(time.Until(a.until)+time.Millisecond, minStanding))
	if err != nil { // its address and its words are for the log alone
		return filters.Decision{}, apierrors.NewServiceUnavailable("the authorization webhook gave no answer; the server's log says why")
	}
	return a.Decision, nil
}

func (r *Remote) recall(ctx context.Context, access filters.Access) (answer, error) {
	question, err := json.Marshal(reviewOf(access))
	if err != nil {
		return answer{}, err
	}
	sum := sha256.Sum256(question)
	if kept, ok := r.answers.Get(sum); ok {
		a, _ := kept.(answer)
		return a, nil
	}
	select {
	case result := <-r.calls.DoChan(string(sum[:]), func() (any, error) { return r.learn(sum, question) }):
		a, _ := result.Val.(answer)
		return a, result.Err
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
}

// learn is shared between callers, and so ends with none of them.
func (r *Remote) learn(sum [sha256.Size]byte, question []byte) (answer, error) {
	ctx, cancel := context.WithTimeout(r.open, callTimeout)
	defer cancel()
	decision, err := r.call(ctx, question)
	switch failed := r.failing.Swap(err != nil); {
	case err != nil && !failed && r.open.Err() == nil:
		r.cfg.Log.Error("the authorization webhook fails", "error", err)
	case err == nil && failed:
		r.cfg.Log.Info("the authorization webhook answers again")
	}
	if err != nil {
		return answer{}, err
	}
	ttl := r.cfg.RefusedTTL
	if decision.Allowed {
		ttl = r.cfg.AllowedTTL
	}
	a := answer{decision, time.Now().Add(ttl)}
	if ttl > 0 {
		r.answers.Add(sum, a, ttl)
	}
	return a, nil
}

func (r *Remote) call(ctx context.Context, question []byte) (none filters.Decision, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.target.url, bytes.NewReader(question))
	if err != nil {
		return none, err
	}
	// The empty key is not sent. It lets net/http try again if an idle connection has died.
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "Idempotency-Key": nil}
	if err := r.target.sign(req); err != nil {
		return none, err
	}
	resp, err := r.target.transport.RoundTrip(req) // no redirect is followed
	if err != nil {
		return none, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return none, fmt.Errorf("it answered with the status %d", resp.StatusCode)
	}
	var review struct {
		Status *authorizationv1.SubjectAccessReviewStatus `json:"status"`
	}
	switch err := json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(&review); {
	case err != nil:
		return none, fmt.Errorf("its answer is not a SubjectAccessReview of at most %d MiB: %w", maxAnswer>>20, err)
	case review.Status == nil:
		return none, errors.New("its answer has no status")
	}
	status := review.Status
	return filters.Decision{Allowed: status.Allowed && !status.Denied, Denied: status.Denied, Reason: fmt.Sprintf("%.*s", maxReason, status.Reason)}, nil
}

func reviewOf(a filters.Access) *authorizationv1.SubjectAccessReview {
	review := &authorizationv1.SubjectAccessReview{}
	review.SetGroupVersionKind(authorizationv1.SchemeGroupVersion.WithKind("SubjectAccessReview"))
	spec := &review.Spec
	spec.User, spec.UID, spec.Groups = a.User.Name, a.User.UID, a.User.Groups
	spec.Extra = map[string]authorizationv1.ExtraValue{}
	for key, values := range a.User.Extra {
		spec.Extra[key] = values
	}
	if a.Resource == "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: a.Verb, Path: a.Path}
		return review
	}
	spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: a.Verb, Group: a.Group, Version: a.Version, Resource: a.Resource, Subresource: a.Subresource, Namespace: a.Namespace, Name: a.Name,
	}
	return review
}
