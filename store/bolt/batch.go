package bolt

import (
	"errors"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/internal/feed"
	"github.com/outrigger-project/outrigger/store/internal/validate"
)

// batch applies a group of transactions inside one bbolt transaction.
type batch struct {
	state   state
	hub     *feed.Hub
	notices []feed.Notice
	mended  []store.Key // damaged records that are gone

	tx               *bbolt.Tx
	records, history *bbolt.Bucket
}

// prior is what a step finds at its key.
type prior struct {
	record.View
	data    []byte // nil if there is no record
	damaged bool
}

func (b *batch) run(tx *bbolt.Tx, group []*transaction, opts *Options) error {
	b.tx, b.records, b.history = tx, recordsBucket.in(tx), historyBucket.in(tx)
	b.history.FillPercent = 1 // it is only ever appended to
	durable := b.state.head()
	for _, t := range group {
		if err := b.apply(t); err != nil {
			return err
		}
	}
	if len(b.notices) == 0 {
		return errUnchanged
	}
	if err := trim(tx, &b.state, durable, opts); err != nil {
		return err
	}
	return b.state.save(tx)
}

// apply leaves a refusal in t, and returns only what spoils the whole batch.
func (b *batch) apply(t *transaction) error {
	t.first, t.err = 0, nil
	priors := make([]prior, len(t.steps))
	for i, st := range t.steps {
		if t.err = b.check(st, &priors[i]); t.err != nil {
			return nil //nolint:nilerr // the rest of the group goes on
		}
	}
	for i, st := range t.steps {
		if st.Action == store.Check || st.Action == store.Delete && priors[i].data == nil {
			continue
		}
		if t.first == 0 {
			b.state.revision++
			t.first = b.state.first()
		}
		if err := b.change(st, &priors[i], t.first+store.Version(i)); err != nil {
			return err
		}
	}
	return nil
}

// check reads the record at a step's key into p, and tests the step's condition.
func (b *batch) check(st step, p *prior) error {
	got := store.Absent
	if p.data = b.records.Get(st.key); p.data != nil {
		switch err := p.Parse(st.key, p.data); {
		case err == nil:
			got = p.Stamp
		case !errors.Is(err, record.ErrDamaged):
			return err
		default:
			got, p.damaged = store.Present, true
		}
	}
	return validate.Condition(st.Op, got)
}

func (b *batch) change(st step, p *prior, v store.Version) error {
	version, entry := change{version: v, key: st.key, old: p.data, deleted: st.Action == store.Delete}.encode()
	if err := b.history.Put(version, entry); err != nil {
		return err
	}
	b.state.changes++
	b.state.bytes += int64(len(entry))

	n := feed.Notice{Collection: st.Key.Collection, Version: v}
	if b.hub.Watched(n.Collection) {
		n.Event = newEvent(st, p, v)
	}
	b.notices = append(b.notices, n)

	indexed := p.Indexes
	if p.damaged {
		indexed, b.mended = findEntries(b.tx, st.key), append(b.mended, st.Key)
	}
	if st.Action == store.Delete {
		b.state.deleted(st.key)
		return errors.Join(b.reindex(st.key, indexed, nil), b.records.Delete(st.key))
	}
	if p.data == nil {
		b.state.created(st.key)
	}
	return errors.Join(b.reindex(st.key, indexed, st.Value.Indexes), b.records.Put(st.key, st.draft.Stamp(v)))
}

func newEvent(st step, p *prior, v store.Version) *store.Event {
	event := &store.Event{Key: st.Key, Version: v}
	if p.damaged {
		event.Old = &store.Record{Key: st.Key}
	} else if p.data != nil {
		event.Old = p.Copy(st.Key)
	}
	if st.Action == store.Put {
		written := record.View{Stamp: v, Value: st.Value}
		event.New = written.Copy(st.Key)
	}
	return event
}
