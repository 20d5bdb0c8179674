package peers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/ownapi"
)

const kindName = "Peer"

type peer = installers.Object[struct{}, peerStatus]

type peerStatus struct {
	_         struct{} `doc:"What this server knows of the member."`
	Address   string   `json:"address,omitempty" column:"Address" doc:"The IP address and port at which it is reached."`
	Version   string   `json:"version,omitempty" column:"Version" doc:"The release that it runs."`
	State     State    `json:"state" column:"State" selectable:"true" enum:"Alive,Left,Lost" doc:"Alive while it renews its lease, Left once it has said that it stops, and Lost once its lease has run out."`
	Self      bool     `json:"self" column:"Self" doc:"Whether it is the server that answers."`
	Replica   bool     `json:"replica" column:"Replica,wide" doc:"Whether it serves the same etcd as the server that answers."`
	InvitedBy string   `json:"invitedBy,omitempty" column:"Invited By,wide" doc:"The member that let it join."`
	Message   string   `json:"message,omitempty" column:"Message,wide" doc:"Why it is Lost."`
}

// kind serves the members as objects. They are virtual, so that a member's comings
// and goings write nothing.
type kind struct {
	site    *Site
	journal *journal
}

func newKind(site *Site) *kind { return &kind{site: site, journal: newJournal(site.Members)} }

func peersResource() schema.GroupResource {
	return schema.GroupResource{Group: ownapi.Group, Resource: "peers"}
}

// resource has no create: only a join file makes a peer.
func (k *kind) resource() (installers.Resource, error) {
	r, err := installers.VirtualKind[struct{}, peerStatus]{
		APIVersion: ownapi.APIVersion, Name: kindName, Get: k.get, Watch: k.watch, Delete: k.delete, DryRun: true,
		Subresources: []installers.Subresource{{Name: "proxy", Storage: installers.Storage{Connect: http.HandlerFunc(k.proxy)}}},
	}.Resource()
	if err == nil {
		r.Virtual.List = k.list
	}
	return r, err
}

func (k *kind) find(ctx context.Context, name string) (revision, error) {
	if found, ok := k.journal.read(ctx).members[name]; ok {
		return found, nil
	}
	return revision{}, apierrors.NewNotFound(peersResource(), name)
}

func (k *kind) get(ctx context.Context, req installers.Request) (*peer, error) {
	found, err := k.find(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	return found.object(), nil
}

// list is untyped so that its items and its version can be of the same moment.
func (k *kind) list(ctx context.Context, _ installers.Request) (*unstructured.UnstructuredList, error) {
	now := k.journal.read(ctx)
	list := &unstructured.UnstructuredList{}
	list.SetResourceVersion(fmt.Sprint(now.version))
	for _, member := range now.members {
		var item unstructured.Unstructured
		data, err := member.object().MarshalJSON()
		if err == nil {
			err = item.UnmarshalJSON(data)
		}
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (k *kind) watch(ctx context.Context, req installers.Request, send func(watch.EventType, *peer) error) error {
	for seen := req.ResourceVersion; ; {
		changed := k.site.Changed()
		now := k.journal.read(ctx)
		changes, err := now.since(seen)
		if err != nil {
			return err
		}
		for _, c := range changes {
			if err := send(c.change, c.object()); err != nil {
				return err
			}
		}
		seen = fmt.Sprint(now.version)
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func (k *kind) delete(ctx context.Context, req installers.Request) error {
	if _, err := k.find(ctx, req.Name); err != nil {
		return err
	}
	return k.site.Remove(ctx, req.Name, req.DryRun)
}

func (r revision) object() *peer {
	p := &peer{Status: peerStatus{
		Version: r.Version, State: r.State, Self: r.Self, Replica: r.Replica, InvitedBy: r.InvitedBy, Message: r.Message,
	}}
	if r.Address.IsValid() {
		p.Status.Address = r.Address.String()
	}
	// A site never uses a name twice, so the UID can follow from it.
	id := sha256.Sum256([]byte(kindName + r.Name))
	p.UID = types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]))
	p.APIVersion, p.Kind, p.Name, p.ResourceVersion = ownapi.APIVersion, kindName, r.Name, fmt.Sprint(r.version)
	return p
}
