// Package users says which of the certificates from the server's own CA are in force.
//
// The store lists them by their keys, and one that it does not list is refused, so
// losing the store revives nobody. Nor does setting it back: each server also keeps
// the revoked keys in a file, and writes them to the store again.
//
// The exception is the administrator's key in the data directory, which works unless
// it is known to be revoked. The owner thus gets in whatever state the store is in.
package users

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/mirror"
	"github.com/outrigger-project/outrigger/internal/standing"
	"github.com/outrigger-project/outrigger/internal/work"
	"github.com/outrigger-project/outrigger/store"
)

// collection holds an account under each user's name.
const collection = "server:users"

// Config is what a Directory needs.
type Config struct {
	Store store.Store
	// File is where this server keeps the revoked keys.
	File string
	// Admin returns the administrator's current certificate, and RenewAdmin replaces it
	// by one with another key.
	Admin      func() *x509.Certificate
	RenewAdmin func() error
	Now        func() time.Time
	Log        *slog.Logger
}

// Directory answers from memory.
type Directory struct {
	cfg    Config
	mirror *mirror.Mirror
	// chores runs tidy, which tidying keeps from overlapping.
	chores  *work.Queue[struct{}]
	tidying sync.Mutex
	// grounds has the open streams, by their users' names.
	grounds standing.Grounds

	mu       sync.RWMutex
	accounts map[string]account
	// revoked holds the keys from the file and from every account seen. It only grows.
	revoked map[keyID]bool
}

type account struct {
	Active  []certificate `json:"active,omitempty"`
	Revoked []keyID       `json:"revoked,omitempty"`
}

type certificate struct {
	Key    keyID     `json:"key"`
	Groups []string  `json:"groups,omitempty"`
	Issued time.Time `json:"issued"`
}

// keyID is the SHA-256 of a public key, in hex. That of a whole certificate would not
// do, since anyone can turn an ECDSA signature into another that is as good.
type keyID string

func keyOf(cert *x509.Certificate) keyID {
	sum := sha256.Sum256(cert.RawSubjectPublicKeyInfo)
	return keyID(hex.EncodeToString(sum[:]))
}

// Load reads the store and the file.
func Load(ctx context.Context, cfg Config) (d *Directory, err error) {
	d = &Directory{cfg: cfg, accounts: map[string]account{}}
	d.chores = work.New(work.Config[struct{}]{Name: "users", Log: cfg.Log, Handle: func(ctx context.Context, _ struct{}) error { return d.tidy(ctx) }})
	if d.revoked, err = readRevoked(cfg.File, cfg.Log); err != nil {
		return nil, err
	}
	d.mirror, err = mirror.Load(ctx, cfg.Store, collection, d.apply)
	return d, err
}

// Mirror returns what a replica must have caught up before Admit.
func (d *Directory) Mirror() *mirror.Mirror { return d.mirror }

// Run follows the store until ctx ends. Add and Revoke wait for it.
func (d *Directory) Run(ctx context.Context) error {
	return controller.Run(ctx, d.mirror.Run, d.chores.Run)
}

// AdminChanged has the administrator's new key recorded, for other replicas to know.
func (d *Directory) AdminChanged() { d.chores.Add(struct{}{}) }

func (d *Directory) apply(changes []mirror.Change) {
	for _, change := range changes {
		var a account
		if change.Record != nil && json.Unmarshal(change.Record.Body, &a) != nil {
			a = account{}
			d.cfg.Log.Error("a user's record is unreadable, so no certificate of theirs works; add them again", "user", change.ID)
		}
		d.mu.Lock()
		d.accounts[change.ID] = a
		for _, key := range a.Revoked {
			d.revoked[key] = true
		}
		d.mu.Unlock()
		d.grounds.Changed(change.ID)
	}
	d.chores.Add(struct{}{})
}

// Admit returns nil if a certificate from the server's own CA is in force.
func (d *Directory) Admit(ctx context.Context, cert *x509.Certificate) error {
	name, key := cert.Subject.CommonName, keyOf(cert)
	d.grounds.Note(ctx, name)
	d.mu.RLock()
	revoked, listed := d.revoked[key], d.accounts[name].lists(key)
	d.mu.RUnlock()
	switch {
	case revoked:
		return errors.New("it has been revoked")
	case !listed && key != keyOf(d.cfg.Admin()):
		return errors.New("the store has no record of it; issue another with outrigger user add")
	}
	return nil
}

func (a account) lists(key keyID) bool {
	for i := range a.Active {
		if a.Active[i].Key == key {
			return true
		}
	}
	return false
}
