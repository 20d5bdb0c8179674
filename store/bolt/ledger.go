package bolt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
)

// reservation is how many versions the ledger sets aside at a time, so that it
// is written once in a million transactions rather than with each.
const reservation = store.MaxOps << 20

// ledger is what must be known of a store's versions when its file has gone back
// in time or is gone, if no version is to be issued twice.
type ledger struct {
	Base store.Version
	// Reached is a version that the store has had: its last, after a clean close.
	Reached store.Version
	// Ceiling is at or above every version issued.
	Ceiling store.Version
}

const (
	ledgerSuffix = ".base"
	ledgerFields = "base %d\nreached %d\nceiling %d\n"
)

func newLedger(st state) ledger {
	return ledger{Base: st.base, Reached: st.head(), Ceiling: st.head() + reservation}
}

func (l ledger) encode() []byte {
	text := fmt.Appendf(nil, ledgerFields, l.Base, l.Reached, l.Ceiling)
	return fmt.Appendf(text, "checksum %08x\n", record.Checksum(0, text))
}

func (l ledger) save(storePath string) error {
	return atomicfile.WriteDerived(storePath+ledgerSuffix, l.encode(), 0o600)
}

func loadLedger(storePath string) (l ledger, ok bool) {
	text, err := os.ReadFile(storePath + ledgerSuffix)
	if err != nil {
		return ledger{}, false
	}
	_, err = fmt.Sscanf(string(text), ledgerFields, &l.Base, &l.Reached, &l.Ceiling)
	if err != nil || string(l.encode()) != string(text) {
		return ledger{}, false
	}
	return l, true
}

// stateAbove returns a state without history, whose versions all follow v.
func stateAbove(v store.Version) state {
	base := (v/store.MaxOps + 1) * store.MaxOps
	return state{base: base, floor: base}
}

// settleBase raises the base if the file may lack commits that clients have seen,
// for a reason that is known already or that the ledger gives.
func (s *Store) settleBase(reason string) error {
	l, ok := loadLedger(s.path)
	switch {
	case reason != "":
	case !ok:
		reason = "the base file is missing or damaged"
	case l.Base != s.state.base || l.Reached > s.state.head() || l.Ceiling < s.state.head():
		reason = "the file is not the one that was last open here"
	default:
		s.ledger = l
		return nil
	}

	// Without a ledger, the ceiling is at most one reservation above the last commit.
	st := stateAbove(max(l.Ceiling, s.state.head()+reservation))
	st.records, st.keys, st.entries = s.state.records, s.state.keys, s.state.entries
	s.opts.Log.Warn("raising the store's version base; clients will list again", "path", s.path, "reason", reason, "base", st.base)
	// After a crash between these two writes they disagree, which brings us back here.
	if err := s.keepLedger(newLedger(st)); err != nil {
		return err
	}
	if err := s.squeeze(func(tx *bbolt.Tx) (state, error) { return st, errors.Join(dropHistory(tx), st.save(tx)) }); err != nil {
		return err
	}
	s.hub.Publish(st.head(), nil)
	return nil
}

// keepLedger saves l. On a disk too full for that we go on with none, which is
// safe as long as the store's own file lasts: the next start raises the base.
func (s *Store) keepLedger(l ledger) error {
	err := l.save(s.path)
	if atomicfile.NoSpace(err) {
		s.opts.Log.Warn("going on without the base file; unless there is room for it at the next stop, clients will list again", "error", err)
		err = errors.Join(removeIfThere(s.path+ledgerSuffix), atomicfile.SyncDir(filepath.Dir(s.path)))
	}
	if err == nil {
		s.ledger = l
	}
	return err
}

// reserve makes sure that the ledger covers the next n transactions.
func (s *Store) reserve(n int) error {
	if s.state.head()+store.Version(n*store.MaxOps) <= s.ledger.Ceiling {
		return nil
	}
	return s.keepLedger(newLedger(s.state))
}
