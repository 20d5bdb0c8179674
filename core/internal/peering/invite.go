package peering

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// hashOf keeps tokens out of the store, and so out of backups.
func hashOf(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// Invite returns a join file with which one server can join under a name. It takes
// the place of an unused one for that name. It has no expiry, which would need a clock.
func (s *Site) Invite(ctx context.Context, name string) ([]byte, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if name == s.ownName(s.standing.Load()) {
		return nil, errTaken(name, "it is the inviting server's own; choose another")
	}
	st, err := s.founded()
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	st = st.withInvitation(name, hashOf(token))
	if err := st.checkFree(name); err != nil {
		return nil, err
	}
	if err := s.commit(ctx, st); err != nil {
		return nil, err
	}
	s.cfg.Log.Info("invited a peer", "peer", name)
	return (&joinFile{name: name, address: s.ownAddress(), key: st.Self, token: token}).text(st.self().Name), nil
}

// founded returns the standing, with a new site in it if the server belongs to none.
func (s *Site) founded() (*standing, error) {
	st := s.standing.Load()
	if st.credential != nil {
		return st, nil
	}
	if checkAddress(s.ownAddress()) != nil {
		return nil, errNoAddress
	}
	label := rand.Text()
	own, err := s.cfg.credential(label)
	if err != nil {
		return nil, err
	}
	founder := entry{Key: own.key, Name: s.ownName(st)}
	s.signCard(&founder, own)
	return (&standing{record: record{Label: label, Self: own.key}, credential: own}).withRoster(roster{founder}), nil
}

// withInvitation returns st with an invitation set, or withdrawn if hash is empty.
func (st *standing) withInvitation(name, hash string) *standing {
	next := *st
	next.Invitations = map[string]string{}
	maps.Copy(next.Invitations, st.Invitations)
	if next.Invitations[name] = hash; hash == "" {
		delete(next.Invitations, name)
	}
	return &next
}

// checkFree returns an error unless one who is invited can join under a name.
func (st *standing) checkFree(name string) error {
	switch holder := st.Roster.named(name); {
	case holder != nil && holder.Removed:
		return errTaken(name, "a removed peer had it, and roles may still be bound to it; choose another")
	case holder != nil:
		return errTaken(name, "a peer has it; choose another")
	case len(st.Roster)+len(st.Invitations) > maxEntries:
		return errTaken(name, fmt.Sprintf("a site holds at most %d names, removed and invited ones included", maxEntries))
	}
	return nil
}

func errTaken(name, why string) error {
	return refusal(http.StatusConflict, metav1.StatusReasonConflict, "the name %q is not free: %s", name, why)
}

// admit enters the holder of a key in the roster, and uses up its invitation. One that
// is there already did not get the answer, or crashed before storing it.
func (s *Site) admit(ctx context.Context, from key, a *application) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	st := s.standing.Load()
	if st.Roster.find(from) == nil {
		var err error
		if st, err = st.withApplicant(from, a); err != nil {
			return err
		}
		if err := s.ledger.save(ctx, st.record); err != nil {
			return apierrors.NewServiceUnavailable(err.Error())
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopt(st)
	return s.renew(from, &a.renewal)
}

func (st *standing) withApplicant(from key, a *application) (*standing, error) {
	if subtle.ConstantTimeCompare([]byte(st.Invitations[a.Name]), []byte(hashOf(a.Token))) != 1 {
		return nil, refusal(http.StatusForbidden, metav1.StatusReasonForbidden,
			"the join file has been used, replaced, withdrawn or altered; get a new one with: outrigger peer invite")
	}
	if err := st.checkFree(a.Name); err != nil {
		return nil, err
	}
	e := entry{Key: from, Name: a.Name, Sponsor: st.Self, Card: a.Card}
	if err := e.checkCard(); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	e.Admission = st.credential.sign(e.admission())
	return st.withInvitation(a.Name, "").withRoster(append(slices.Clip(st.Roster), e)), nil
}

// Remove removes a peer from the whole site for good, or withdraws an unused
// invitation. Members that are alive have been told when it returns.
func (s *Site) Remove(ctx context.Context, name string, dryRun bool) error {
	if err := s.remove(ctx, name, dryRun); err != nil || dryRun {
		return err
	}
	s.tellAll(context.WithoutCancel(ctx))
	return nil
}

func (s *Site) remove(ctx context.Context, name string, dryRun bool) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	st := s.standing.Load()
	if name == s.ownName(st) {
		return refusal(http.StatusConflict, metav1.StatusReasonConflict, "%q is this server; to take it out of its site, remove it on any other member", name)
	}
	l, err := s.linkNamed(name)
	if err != nil && st.Invitations[name] == "" {
		return err
	}
	if dryRun {
		return nil
	}
	if st = st.withInvitation(name, ""); l != nil {
		st = st.withRoster(st.Roster.without(l.key))
	}
	return s.commit(ctx, st)
}
