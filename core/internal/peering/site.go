// Package peering makes a server a member of a site: servers that each have their
// own store, and know of one another. docs/clustering.md describes the protocol.
//
// A site has no leader and no shared secret. Each member keeps the whole roster,
// and believes that another is alive only from that one's own mouth.
package peering

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/outrigger-project/outrigger/internal/broadcast"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/lease"
)

// MaxInterval is the longest time between renewals that a member may ask for.
const MaxInterval = time.Hour

// Config describes this server. Every field but Name and JoinFile is required.
type Config struct {
	// Name is the one that the operator asks for. Without it, a member keeps the name
	// that it has, and any other server goes by DefaultName.
	Name, DefaultName string
	// JoinFile is the path of an invitation to accept, unless that has been done.
	JoinFile string
	// Address is where the server is, until Move says otherwise.
	Address netip.AddrPort
	Version string
	// Interval is the time between renewals.
	Interval time.Duration
	// Farewell, if set, shortens how long a stop waits for members that do not answer.
	Farewell time.Duration

	Store store.Store
	// Certificate returns the same Ed25519 key for the same label.
	Certificate func(label string) (tls.Certificate, error)
	Dial        func(ctx context.Context, network, address string) (net.Conn, error)
	Log         *slog.Logger
}

// Site is this server's part in a site. Until it invites or joins, it is alone in
// it, and has no key, record, timer or connection.
type Site struct {
	cfg Config
	// process tells this run of the server from the one before.
	process string
	leases  lease.Store
	// surveyed is closed once each member has been called for the first time.
	surveyed chan struct{}
	leaving  atomic.Bool
	address  atomic.Pointer[netip.AddrPort]

	// changing is held from reading the standing to replacing it, and guards the
	// fields below.
	changing sync.Mutex
	ledger   ledger
	reissues int
	// unsaved says that the standing is ahead of the store.
	unsaved  atomic.Bool
	standing atomic.Pointer[standing]

	// mu makes a change of the standing, the links and the leases appear as one.
	mu    sync.Mutex
	links map[key]*link

	changed broadcast.Signal
}

// Open loads what the server knows of its site, or joins one.
func Open(ctx context.Context, cfg Config) (*Site, error) {
	s := &Site{
		cfg: cfg, process: rand.String(8), surveyed: make(chan struct{}),
		ledger: ledger{store: cfg.Store}, links: map[key]*link{},
	}
	s.address.Store(&cfg.Address)
	s.leases.Changed = s.changed.Send
	st, err := s.load(ctx)
	if err == nil && cfg.JoinFile != "" {
		st, err = s.join(ctx, st)
	}
	if err == nil {
		st, err = s.resume(st)
	}
	if err != nil {
		return nil, err
	}
	if st.credential != nil {
		s.saveOrWarn(ctx, st)
	}
	s.adopt(st)
	return s, nil
}

func (s *Site) load(ctx context.Context) (*standing, error) {
	r, err := s.ledger.load(ctx)
	if errors.Is(err, errDamaged) {
		s.cfg.Log.Error("the stored list of peers is damaged, so this server is alone; restore a backup, or start it with its join file or a new one")
		return &standing{}, nil
	}
	st := &standing{record: r}
	if err != nil || len(r.Roster) == 0 {
		return st, err
	}
	if st.credential, err = s.cfg.credential(r.Label); err != nil {
		return nil, err
	}
	if st.credential.key != r.Self {
		s.cfg.Log.Error("pki/peer.key is not the one that the site knows, so this server is alone; restore that file, or join under a new name", "name", st.self().Name)
		return st.outside(), nil
	}
	return st.withRoster(r.Roster), nil
}

var (
	errNoAddress = errors.New("a server with peers must listen on TCP")
	errLoopback  = errors.New("peers on other machines cannot reach this server on loopback; set a bind address such as 0.0.0.0")
)

// resume brings a membership up to date with how the server runs now.
func (s *Site) resume(st *standing) (*standing, error) {
	if st.credential == nil {
		return st, nil
	}
	if name := st.self().Name; s.cfg.Name != "" && s.cfg.Name != name {
		if !st.alone() {
			return nil, fmt.Errorf("this server cannot be named %q: its peers know it as %q for good; leave the peer name unset", s.cfg.Name, name)
		}
		s.cfg.Log.Warn("the server has a new name, so the join files that it has printed no longer work", "was", name)
		return st.outside(), nil
	}
	if checkAddress(s.ownAddress()) != nil {
		return nil, errNoAddress
	}
	remote := func(e *entry) bool { return !e.Removed && e.Key != st.Self && !e.Card.Address.Addr().IsLoopback() }
	if s.ownAddress().Addr().IsLoopback() && st.Roster.first(remote) != nil {
		s.cfg.Log.Warn(errLoopback.Error(), "address", s.ownAddress())
	}
	return s.withOwnCard(st), nil
}

// withOwnCard returns st with a newer card for this server, if the one there is untrue.
func (s *Site) withOwnCard(st *standing) *standing {
	if s.describes(&st.self().Card) {
		return st
	}
	return st.withRoster(st.Roster.edited(st.Self, func(e *entry) { s.signCard(e, st.credential) }))
}

func (s *Site) describes(c *card) bool {
	return c.Address == s.ownAddress() && c.Version == s.cfg.Version
}

func (s *Site) signCard(e *entry, c *credential) {
	e.Card = card{Serial: e.Card.Serial + 1, Address: s.ownAddress(), Version: s.cfg.Version}
	e.Card.Signature = c.sign(e.statement())
}

// saveOrWarn stores what has been heard from others. That counts even on a full
// disk, or a removed server would keep its access.
func (s *Site) saveOrWarn(ctx context.Context, st *standing) {
	err := s.ledger.save(ctx, st.record)
	if failedBefore := s.unsaved.Swap(err != nil); err != nil && !failedBefore {
		s.cfg.Log.Error("a change of the site is in force but not stored; each renewal tries again", "error", err)
	}
}

// commit puts a change of this server's own into force, once it is stored. The
// caller holds changing.
func (s *Site) commit(ctx context.Context, st *standing) error {
	if err := s.ledger.save(ctx, st.record); err != nil {
		return err
	}
	s.unsaved.Store(false)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.adopt(st)
	return nil
}

// adopt replaces the standing, and has the links follow. The caller holds mu.
func (s *Site) adopt(st *standing) {
	s.standing.Store(st)
	for k, l := range s.links {
		if e := st.Roster.find(k); e == nil || e.Removed {
			l.close()
			s.leases.Release(l.name)
			delete(s.links, k)
		}
	}
	for i := range st.Roster {
		switch e, l := &st.Roster[i], s.links[st.Roster[i].Key]; {
		case e.Removed || e.Key == st.Self:
		case l == nil:
			s.links[e.Key] = newLink(&s.cfg, st.credential, e)
		default:
			l.moveTo(e.Card.Address)
		}
	}
	s.changed.Send()
}

// linkTo returns the link to the holder of k, or nil if that is no other member.
func (s *Site) linkTo(k key) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.links[k]
}

// Close ends all connections to peers. Run must have returned.
func (s *Site) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		l.close()
		s.leases.Release(l.name)
	}
	return nil
}
