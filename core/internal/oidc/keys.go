package oidc

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	fetchTimeout = 5 * time.Second
	maxDocument  = 1 << 20
	// fetchPause lies between two fetches, however many tokens name an unknown key.
	fetchPause = 2 * time.Second
	// keyLife is how long keys are used before the issuer is asked whether they stand.
	keyLife = 5 * time.Minute
)

// keys holds an issuer's signing keys. go-oidc's own set fetches for every forged
// token, never forgets a withdrawn key by itself, and reports an outage as a bad token.
type keys struct {
	issuer string
	client *http.Client
	now    func() time.Time
	log    *slog.Logger

	mu sync.Mutex
	// known outlasts an outage, so that users stay signed in while the site is cut off.
	known []jose.JSONWebKey
	// tried is when the last fetch ended, and failing says that it failed.
	tried   time.Time
	failing bool
	// fetching is closed when the fetch in progress ends, and is nil if there is none.
	fetching chan struct{}
}

// named returns the keys with an ID, or all if that is empty.
func (k *keys) named(ctx context.Context, id string) ([]crypto.PublicKey, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	pause, have := fetchPause, len(k.find(id)) > 0
	if have {
		pause = keyLife
	}
	switch done := k.fetching; {
	case done == nil && (k.tried.IsZero() || k.now().Sub(k.tried).Abs() >= pause):
		k.refresh(ctx)
	case done != nil && !have:
		k.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		k.mu.Lock()
	}
	switch found := k.find(id); {
	case len(found) > 0:
		return found, nil
	case k.failing || k.fetching != nil:
		return nil, apierrors.NewServiceUnavailable("the token cannot be checked, since its issuer gave no keys; the server's log says why")
	}
	return nil, errors.New("oidc: the issuer does not list the token's key")
}

func (k *keys) find(id string) (found []crypto.PublicKey) {
	for i := range k.known {
		if id == "" || k.known[i].KeyID == id {
			found = append(found, k.known[i].Key)
		}
	}
	return found
}

// refresh gives up the lock while it fetches.
func (k *keys) refresh(ctx context.Context) {
	k.fetching = make(chan struct{})
	k.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout) // others wait for it too
	defer cancel()
	fetched, err := k.fetch(ctx)
	k.mu.Lock()

	switch {
	case err != nil && !k.failing:
		k.log.Error("cannot get the OIDC issuer's keys; those from before stay in use", "issuer", k.issuer, "error", fmt.Sprintf("%.500s", err))
	case err == nil && k.failing:
		k.log.Info("the OIDC issuer answers again", "issuer", k.issuer)
	}
	if err == nil {
		k.known = fetched
	}
	close(k.fetching)
	k.tried, k.failing, k.fetching = k.now(), err != nil, nil
}

func (k *keys) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	provider, err := gooidc.NewProvider(gooidc.ClientContext(ctx, k.client), k.issuer)
	if err != nil {
		return nil, err
	}
	var discovered gooidc.ProviderConfig
	if err := provider.Claims(&discovered); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, discovered.JWKSURL, nil)
	if err != nil {
		return nil, err
	}
	resp, err := k.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(resp.Body).Decode(&set); err != nil || resp.StatusCode != http.StatusOK || set.Keys == nil {
		return nil, fmt.Errorf("%s answered with the status %d, and no set of keys", discovered.JWKSURL, resp.StatusCode)
	}
	var usable []jose.JSONWebKey
	for _, raw := range set.Keys {
		var key jose.JSONWebKey // one of an unknown type must not spoil the others
		if json.Unmarshal(raw, &key) == nil && key.IsPublic() && key.Use != "enc" {
			usable = append(usable, key)
		}
	}
	return usable, nil
}

// wary keeps to https, whatever an issuer links or redirects to, and bounds its answers.
type wary struct{ next http.RoundTripper }

func (w wary) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" {
		return nil, errors.New("keys are fetched by https only")
	}
	resp, err := w.next.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxDocument)
	}
	return resp, err
}
