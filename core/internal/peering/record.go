package peering

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/store"
)

// record is all that is stored. It is one record, so that it changes at once. A
// server that has never invited or joined has none.
type record struct {
	// Label is what this server's key derives from, and Self is that key.
	Label string `json:"label"`
	Self  key    `json:"self"`
	// Joined says that the label is a join file's, and not a founder's own.
	Joined bool `json:"joined,omitempty"`
	// Roster is empty once the server knows that it has been removed.
	Roster roster `json:"roster,omitempty"`
	// Invitations holds the hash of each unused token, by the name that it is for.
	Invitations map[string]string `json:"invitations,omitempty"`
}

// standing is a record in force. It is read-only.
type standing struct {
	record
	// credential is nil while the server belongs to no site.
	credential *credential
	digest     string
}

func (st *standing) self() *entry { return st.Roster.find(st.Self) }

// withRoster returns st with another roster.
func (st *standing) withRoster(r roster) *standing {
	next := *st
	next.Roster, next.digest = r, r.digest()
	return &next
}

// outside returns st with the site forgotten, but not which file it was joined with.
func (st *standing) outside() *standing {
	return &standing{record: record{Label: st.Label, Self: st.Self, Joined: st.Joined}}
}

// alone reports whether there is no other member.
func (st *standing) alone() bool {
	return st.Roster.first(func(e *entry) bool { return !e.Removed && e.Key != st.Self }) == nil
}

// ledger keeps the record in the store. Calls must not overlap.
type ledger struct {
	store store.Store
	// condition is store.Absent or store.Present.
	condition store.Version
	saved     record
}

var errDamaged = errors.New("the stored list of peers is damaged")

func recordKey() store.Key { return store.Key{Collection: "server:peers", ID: "site"} }

func (l *ledger) load(ctx context.Context) (record, error) {
	stored, err := l.store.Get(ctx, recordKey())
	if errors.Is(err, store.ErrNotFound) {
		return record{}, nil
	}
	if err != nil && !controller.Damaged(err) {
		return record{}, fmt.Errorf("read the list of peers: %w", err)
	}
	l.condition = store.Present
	var r record
	if err != nil || json.Unmarshal(stored.Body, &r) != nil || len(r.Roster) > 0 && r.Roster.find(r.Self) == nil {
		return record{}, errDamaged
	}
	l.saved = r
	return r, nil
}

// save writes r, unless it is stored already.
func (l *ledger) save(ctx context.Context, r record) error {
	if reflect.DeepEqual(r, l.saved) {
		return nil
	}
	body, err := json.Marshal(r)
	if err == nil {
		// Giving up on the commit would leave its outcome unknown.
		_, err = l.store.Commit(store.WithReserve(context.WithoutCancel(ctx)), []store.Op{{Action: store.Put, Key: recordKey(), If: l.condition, Value: store.Value{Body: body}}})
	}
	if err != nil {
		return fmt.Errorf("save the list of peers: %w", err)
	}
	l.condition, l.saved = store.Present, r
	return nil
}
