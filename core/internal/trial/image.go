package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/store"
)

// images holds the before-images of each running trial, encrypted. Nothing serves them.
const images = "server:before-images"

// image is what it takes to undo one change. That of an unchanged object is empty.
type image struct {
	// Body is the object as it was stored, unless the set created it.
	Body        json.RawMessage `json:"body,omitempty"`
	Fingerprint uint64          `json:"fingerprint,omitempty"`
	Byline      []byte          `json:"byline,omitempty"`
	Secret      bool            `json:"secret,omitempty"`
	// OwnStatus says that the status has a subresource, and so is no part of the change.
	OwnStatus bool `json:"ownStatus,omitempty"`
	// Finalizers are those that the set left the object with.
	Finalizers []string `json:"finalizers,omitempty"`
}

var errUnreadable = errors.New("the before-images are unreadable")

func (s *Set) imagesKey() store.Key { return store.Key{Collection: images, ID: s.Meta.Name} }

func encodeImages(changes []*Change) (store.Value, error) {
	all := make([]image, len(changes))
	for i, c := range changes {
		if !c.changed() {
			continue
		}
		if was := c.Before; was != nil {
			all[i] = image{Body: was.Body, Fingerprint: was.Fingerprint, Byline: was.Byline, Secret: was.Secret}
		}
		if c.After != nil {
			all[i].OwnStatus = c.Ref.Version.Status && !c.Ref.Version.Resource.Conventions.StatusOnUpdate
			all[i].Finalizers = c.After.GetFinalizers()
		}
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // which could make a text six times as long
	err := encoder.Encode(all)
	return store.Value{Header: store.Header{Secret: true}, Body: body.Bytes()}, err
}

// readImages returns one for each of the set's objects.
func (k *Keeper) readImages(ctx context.Context, s *Set) (all []image, _ error) {
	record, err := k.cfg.Store.Get(ctx, s.imagesKey())
	switch {
	case errors.Is(err, store.ErrNotFound), isLost(err):
		return nil, fmt.Errorf("%w: %w", errUnreadable, err)
	case err != nil:
		return nil, err
	case json.Unmarshal(record.Body, &all) != nil || len(all) != len(s.Objects):
		return nil, errUnreadable
	}
	return all, nil
}

// isLost reports whether a record is unreadable for good, and not only while the key file is missing.
func isLost(err error) bool { return controller.Damaged(err) && !errors.Is(err, store.ErrLocked) }

func (im *image) header() store.Header {
	return store.Header{Fingerprint: im.Fingerprint, Byline: im.Byline, Secret: im.Secret}
}

func decode(body []byte) (*unstructured.Unstructured, error) {
	content, err := object.Decode(body)
	return &unstructured.Unstructured{Object: content}, err
}
