package peering

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// join accepts the invitation in the join file, unless that is how st came about.
func (s *Site) join(ctx context.Context, st *standing) (*standing, error) {
	path := s.cfg.JoinFile
	file, err := readJoinFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && st.Joined:
		return st, nil // it is of no use any more, so people delete it
	case err != nil:
		return nil, err
	case st.Joined && st.Label == hashOf(file.token):
		if st.credential == nil {
			s.cfg.Log.Warn("this server is no longer in the site that it joined with this file; it needs a new one", "file", path)
		}
		return st, nil
	}
	next, err := s.accept(ctx, st, file)
	if err != nil {
		return nil, fmt.Errorf("join with %s: %w", path, err)
	}
	// A server that forgot this after a restart could not find its peers without the file.
	if err := s.ledger.save(ctx, next.record); err != nil {
		return nil, err
	}
	s.cfg.Log.Info("joined a site", "name", file.name, "inviter", file.address)
	return next, nil
}

func (s *Site) checkJoinable(st *standing, file *joinFile) error {
	switch own := s.ownAddress(); {
	case file.key == st.Self:
		return errors.New("this server printed that file; give it to the one that is to join")
	case !st.alone():
		return fmt.Errorf("this server is in a site already, as %q; leave the file out, or first remove the server on another member", st.self().Name)
	case s.cfg.Name != "" && s.cfg.Name != file.name:
		return fmt.Errorf("the file invites %q, but the peer name is set to %q; leave that unset", file.name, s.cfg.Name)
	case checkAddress(own) != nil:
		return errNoAddress
	case own.Addr().IsLoopback() && !file.address.Addr().IsLoopback():
		return errLoopback
	}
	return nil
}

// accept can be repeated after a crash at any point, since the same file gives this
// server the same key, and the inviter answers that key again.
func (s *Site) accept(ctx context.Context, st *standing, file *joinFile) (*standing, error) {
	if err := s.checkJoinable(st, file); err != nil {
		return nil, err
	}
	label := hashOf(file.token)
	own, err := s.cfg.credential(label)
	if err != nil {
		return nil, err
	}
	self := entry{Key: own.key, Name: file.name, Sponsor: file.key}
	s.signCard(&self, own)
	reply, err := s.apply(ctx, file, own, self.Card)
	if err != nil {
		return nil, explain(err, file)
	}
	members, err := roster(nil).merge(reply.Roster)
	if err != nil {
		return nil, fmt.Errorf("the inviter's list of peers is not sound: %w", err)
	}
	if e := members.find(own.key); e == nil || e.Removed {
		return nil, errors.New("the inviter's list of peers lacks this server")
	}
	return (&standing{record: record{Label: label, Self: own.key, Joined: true}, credential: own}).withRoster(members), nil
}

// apply waits its turn, since a whole site may be switched on at once.
func (s *Site) apply(ctx context.Context, file *joinFile, own *credential, c card) (*renewal, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	once := &http.Transport{DialContext: s.cfg.Dial, TLSClientConfig: pinned(protocolHost, own, file.key), DisableKeepAlives: true}
	defer once.CloseIdleConnections()
	for {
		reply, err := post(ctx, once, file.address, joinPath, &application{Token: file.token, Name: file.name, Card: c, renewal: *s.say(&standing{}, "")})
		if !apierrors.IsTooManyRequests(err) {
			return reply, err
		}
		select {
		case <-time.After(patience / 10):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func explain(err error, file *joinFile) error {
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused {
		return fmt.Errorf("the inviter refuses: %w", err)
	}
	return fmt.Errorf("cannot reach the inviter at %s: %w; start it, or correct the address in the file", file.address, err)
}
