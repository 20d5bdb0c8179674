package builds

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

const (
	maxPayload = 3 << 20
	// webhookTimeout stands in for the deadline that a raw stream does not have.
	webhookTimeout = time.Minute
)

func (a *area) serveWebhook(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), webhookTimeout)
	defer cancel()
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(webhookTimeout)) // fails only where there is no connection
	r.Body = http.MaxBytesReader(w, r.Body, maxPayload)
	switch b, err := a.webhook(ctx, r); {
	case err != nil:
		request.Fail(w, err)
	case b == nil:
		w.WriteHeader(http.StatusOK)
	default:
		if alias := request.From(ctx).PathAlias; alias != "" {
			b.APIVersion = path.Base(alias)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(b) // fails only when the client has gone
	}
}

// webhook returns nil for a call that is in order but asks for no build.
func (a *area) webhook(ctx context.Context, r *http.Request) (*build, error) {
	info := request.From(ctx)
	secret, name, _ := strings.Cut(strings.TrimSuffix(info.Rest, "/"), "/")
	kind, read := onGeneric, readGeneric
	switch {
	case r.Method != http.MethodPost:
		return nil, apierrors.NewMethodNotSupported(schema.GroupResource{Group: configKind().GVR().Group, Resource: "buildconfigs/webhooks"}, info.Verb)
	case name == "" || strings.Contains(name, "/"):
		return nil, apierrors.NewBadRequest("a webhook's path ends in /webhooks/SECRET/TYPE")
	case name == "github":
		kind, read = onGitHub, readGitHub
	case name != "generic":
		// It is not repeated, since it may be the secret in the wrong place.
		err := apierrors.NewNotFound(schema.GroupResource{}, "")
		err.ErrStatus.Message = "the types of webhook are generic and github"
		return nil, err
	}
	hook, err := a.findHook(ctx, info.Namespace, info.Name, kind, secret)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("a webhook's body may have %d bytes", maxPayload))
	} else if err != nil {
		return nil, apierrors.NewBadRequest("read the webhook's body: " + err.Error())
	}
	p, err := read(ctx, r.Header, body)
	if err != nil || p == nil {
		return nil, err
	}
	return a.start(ctx, info.Namespace, info.Name, func(c *buildConfig) (*build, error) {
		if wanted := p.request(ctx, c.Spec.Source.Git, kind, hook); wanted != nil {
			return a.draft(ctx, c, wanted)
		}
		return nil, nil
	})
}

// findHook gives one answer for a missing config, a missing trigger and a wrong secret.
func (a *area) findHook(ctx context.Context, namespace, config, kind, secret string) (*webhook, error) {
	refused := apierrors.NewUnauthorized("no webhook accepts this secret")
	c, err := a.configs(namespace).Get(ctx, config)
	if err != nil {
		return nil, cmp.Or(kit.IgnoreNotFound(err), error(refused))
	}
	given := sha256.Sum256([]byte(secret)) // so that the time says nothing of the length either
	for _, t := range c.Spec.Triggers {
		hook := t.hook(kind)
		if hook == nil {
			continue
		}
		want := []byte(hook.Secret)
		if hook.SecretReference != nil {
			stored, err := installers.ClientFor[corev1.Secret](a.client, "v1", "secrets").In(namespace).Get(ctx, hook.SecretReference.Name)
			if apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			want = trimText(stored.Data["WebHookSecretKey"])
		}
		if sum := sha256.Sum256(want); subtle.ConstantTimeCompare(sum[:], given[:]) == 1 && len(want) > 0 {
			return hook, nil
		}
	}
	return nil, refused
}

// trimText removes what an editor adds to a file.
func trimText(text []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
}
