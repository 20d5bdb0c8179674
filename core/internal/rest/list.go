package rest

import (
	"context"
	"encoding/base64"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/store"
)

// token is what a continue parameter holds: where a list goes on.
type token struct {
	// At is the snapshot, or zero for the latest.
	At    store.Version `json:"at,omitempty"`
	After string        `json:"after"`
	// Left is how many objects follow, if they have been counted. It spares
	// each further page a count of its own.
	Left int `json:"left,omitempty"`
}

func (t token) cursor() registry.Cursor { return registry.Cursor{At: t.At, After: t.After} }

func (t token) String() string {
	text, _ := json.Marshal(t) //nolint:errchkjson // numbers and a string
	return base64.RawURLEncoding.EncodeToString(text)
}

func parseToken(encoded string) (t token, _ error) {
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(text, &t) != nil || t.After == "" {
		return token{}, apierrors.NewBadRequest("invalid continue token: pass the one from the last page unchanged, or list again without it")
	}
	return t, nil
}

// expired tells a client that its snapshot is gone, and how to go on without it.
func (t token) expired() error {
	err := apierrors.NewResourceExpired("the continue token is too old to give a consistent list; " +
		"list again, or pass the token in this reply to get the rest as it is now")
	err.ErrStatus.Continue = token{After: t.After}.String()
	return err
}

func (s stored) list(ctx context.Context) error {
	opts, selection, err := s.listOptions()
	if err != nil {
		return err
	}
	from, limit, err := s.listStart(ctx, opts)
	if err != nil {
		return err
	}
	return s.replyList(ctx, func(yield func(registry.Item) error) (metav1.ListMeta, error) {
		end, err := s.Registry.List(ctx, selection, from.cursor(), limit, yield)
		if apierrors.IsResourceExpired(err) && opts.Continue != "" {
			err = from.expired()
		}
		if err != nil || end.After == "" {
			return metav1.ListMeta{ResourceVersion: end.At.String()}, err
		}
		return s.pageMeta(ctx, selection, token{At: end.At, After: end.After, Left: from.Left - limit})
	})
}

// listStart applies Kubernetes' table of what a resourceVersion means to a list.
func (s stored) listStart(ctx context.Context, opts *metav1.ListOptions) (from token, limit int, _ error) {
	const maxLimit = 1 << 30 // fits an int everywhere
	limit = int(min(max(opts.Limit, 0), maxLimit))
	version, err := parseVersion(opts.ResourceVersion)
	switch {
	case err != nil:
		return token{}, 0, err
	case opts.Continue != "" && version != 0:
		return token{}, 0, apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	case opts.Continue != "":
		from, err = s.resume(ctx, opts.Continue)
		return from, limit, err
	case opts.ResourceVersion == "0":
		return token{}, 0, nil // informers count on getting everything
	case opts.ResourceVersionMatch == metav1.ResourceVersionMatchExact, opts.ResourceVersionMatch == "" && limit > 0:
		from.At = version
	}
	return from, limit, s.Registry.Reach(ctx, version)
}

func (s stored) resume(ctx context.Context, encoded string) (token, error) {
	from, err := parseToken(encoded)
	if err != nil {
		return token{}, err
	}
	latest, err := s.Registry.Latest(ctx)
	if err == nil && from.At > latest { // from another store
		err = from.expired()
	}
	return from, err
}

// pageMeta describes a page that is not the last.
func (s stored) pageMeta(ctx context.Context, selection *registry.Selection, next token) (metav1.ListMeta, error) {
	meta := metav1.ListMeta{ResourceVersion: next.At.String()}
	if !selection.Everything() {
		meta.Continue = token{At: next.At, After: next.After}.String()
		return meta, nil
	}
	if next.Left <= 0 {
		var err error
		if next.Left, err = s.Registry.Remaining(ctx, selection, next.cursor()); err != nil {
			return meta, err
		}
	}
	if next.Left > 0 {
		meta.Continue, meta.RemainingItemCount = next.String(), new(int64(next.Left))
	}
	return meta, nil
}
