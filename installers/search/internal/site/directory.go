// Package site knows who the members are, how each is reached, and what the
// registries offer of them. It remembers none of that: every request reads it anew.
package site

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/broadcast"
	"github.com/outrigger-project/outrigger/internal/forbidden"
	"github.com/outrigger-project/outrigger/internal/ownapi"
)

// The API that search adds.
const (
	Group      = "search.karmada.io"
	APIVersion = Group + "/v1alpha1"
)

// unnamed is this server's name if the kind Peer is turned off, and that of
// replicas, whose versions and tokens must outlast any one of them.
const unnamed = "local"

type peer = installers.Object[struct{}, peerStatus]

type peerStatus struct {
	State   State `json:"state"`
	Self    bool  `json:"self"`
	Replica bool  `json:"replica"`
}

// Directory finds the site's members through the API.
type Directory struct {
	client   *installers.Client
	patience time.Duration
	pools    pools
	changed  broadcast.Signal
}

// New returns a Directory that waits for a member no longer than patience.
func New(client *installers.Client, patience time.Duration) *Directory {
	return &Directory{client: client, patience: patience, pools: pools{byName: map[string]pool{}}}
}

// Close drops the connections to Clusters.
func (d *Directory) Close(context.Context) error {
	d.pools.keep(nil)
	return nil
}

// Read returns the site as it is now. This server's own objects are read as the
// caller whom ctx belongs to.
func (d *Directory) Read(ctx context.Context, patience time.Duration) (*View, error) {
	registries, err := all(ctx, d.registries())
	if err != nil {
		return nil, fmt.Errorf("list registries: %w", err)
	}
	return d.view(ctx, registries, d.client.AsCaller(), patience)
}

func (d *Directory) view(ctx context.Context, registries []*Registry, local *installers.Client, patience time.Duration) (*View, error) {
	members, err := d.servers(ctx, local)
	if err != nil {
		return nil, err
	}
	v := &View{local: members[0], registries: registries, patience: patience}
	clusters, err := all(ctx, d.Clusters().Client(d.client))
	if err != nil {
		return nil, fmt.Errorf("list clusters: %w", err)
	}
	for _, c := range clusters {
		m := d.clusterMember(c)
		if find(members, c.Name) != nil { // that peer joined later
			m.Name, m.aliases = "cluster:"+c.Name, []string{c.Name}
			m.absence = m.failure(Unavailable, "a peer has this Cluster's name; create the Cluster again under another")
		}
		members = append(members, m)
	}
	d.pools.keep(members)
	v.members = members
	return v, nil
}

// servers returns this server, with its replicas as one, and then its peers.
func (d *Directory) servers(ctx context.Context, local *installers.Client) ([]*Member, error) {
	peers, err := all(ctx, d.peers())
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("list peers: %w", err)
	}
	self := &Member{Name: unnamed, Type: Local, send: local.RoundTrip}
	members := []*Member{self}
	for _, p := range peers {
		switch {
		case p.Status.Replica:
			self.aliases = append(self.aliases, p.Name)
		case p.Status.Self:
			self.Name = p.Name
		default:
			members = append(members, d.peerMember(p))
		}
	}
	return members, nil
}

func (d *Directory) peerMember(p *peer) *Member {
	m := &Member{Name: p.Name, Type: Peer, address: string(p.UID)}
	m.send = func(req *http.Request) (*http.Response, error) {
		req.URL.Path, req.URL.RawPath = ownapi.Prefix+"peers/"+p.Name+"/proxy"+req.URL.Path, ""
		return d.client.RoundTrip(req)
	}
	switch p.Status.State {
	case Lost:
		m.absence = m.failure(Lost, "its lease has run out")
	case Left:
		m.absence = m.failure(Left, "it has been stopped")
	}
	return m
}

func find(members []*Member, name string) *Member {
	if i := slices.IndexFunc(members, func(m *Member) bool { return m.answersTo(name) }); i >= 0 {
		return members[i]
	}
	return nil
}

func (d *Directory) peers() installers.ResourceClient[peer] {
	return installers.ClientFor[peer](d.client, ownapi.APIVersion, "peers")
}

func (d *Directory) registries() installers.ResourceClient[Registry] {
	return installers.ClientFor[Registry](d.client, APIVersion, "resourceregistries")
}

func all[T any](ctx context.Context, client installers.ResourceClient[T]) (objs []*T, _ error) {
	for obj, err := range client.List(ctx) {
		if err != nil {
			return nil, err
		}
		objs = append(objs, obj)
	}
	return objs, nil
}

// Changed returns a channel that is closed at the next change to a registry, a
// Cluster or a Peer. It needs Follow.
func (d *Directory) Changed() <-chan struct{} { return d.changed.Next() }

// Follow feeds Changed until ctx ends.
func (d *Directory) Follow(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for plural, apiVersion := range map[string]string{"resourceregistries": APIVersion, "clusters": APIVersion, "peers": ownapi.APIVersion} {
		group.Go(func() error {
			objects := installers.ClientFor[metav1.PartialObjectMetadata](d.client, apiVersion, plural)
			err := objects.Watch(ctx, func(watch.EventType, *metav1.PartialObjectMetadata) error {
				d.changed.Send()
				return nil
			})
			if apierrors.IsNotFound(err) || errors.Is(err, context.Canceled) { // its API may be turned off
				return nil
			}
			return fmt.Errorf("watch %s: %w", plural, err)
		})
	}
	return group.Wait()
}

// Authorize returns a 403 unless the caller whom ctx belongs to has a right on
// this server.
func (d *Directory) Authorize(ctx context.Context, right authorizationv1.ResourceAttributes) error {
	reviews := installers.ClientFor[authorizationv1.SelfSubjectAccessReview](d.client.AsCaller(), "authorization.k8s.io/v1", "selfsubjectaccessreviews")
	review, err := reviews.Create(ctx, &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}})
	if apierrors.IsNotFound(err) { // which must not pass for the object's
		return apierrors.NewServiceUnavailable("search needs the API authorization.k8s.io/v1; turn it on")
	}
	if err != nil || review.Status.Allowed {
		return err
	}
	return forbidden.Action{
		User: request.UserFrom(ctx).Name, Verb: right.Verb,
		Group: right.Group, Resource: right.Resource, Subresource: right.Subresource, Namespace: right.Namespace, Name: right.Name,
	}.Refuse("")
}
