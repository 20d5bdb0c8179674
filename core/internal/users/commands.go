package users

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/store"
)

const (
	// maxName is X.509's bound on a common name, and on an organization.
	maxName   = 64
	maxGroups = 32
	// maxActive keeps an account within the size of a record.
	maxActive = 100
)

// Check says what is wrong with the name and groups of a new user.
func (d *Directory) Check(name string, groups []string) error {
	if name == d.cfg.Admin().Subject.CommonName {
		return fmt.Errorf("%s is the user of admin.kubeconfig; choose another name, with the group %s for the same rights", name, request.GroupMasters)
	}
	if len(groups) > maxGroups {
		return fmt.Errorf("%d groups are too many; give at most %d", len(groups), maxGroups)
	}
	for _, group := range groups {
		if err := checkName("group", group); err != nil && group != request.GroupMasters && group != "system:monitoring" {
			return err
		}
	}
	return checkName("user", name)
}

func checkName(what, name string) error {
	switch {
	case name == "" || utf8.RuneCountInString(name) > maxName:
		return fmt.Errorf("a %s's name is empty or too long; give 1 to %d characters", what, maxName)
	case strings.TrimSpace(name) != name || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || r == utf8.RuneError }):
		return fmt.Errorf("the %s %q has a space at one end, or a character that cannot be shown; remove it", what, name)
	case strings.HasPrefix(name, "system:"):
		return fmt.Errorf("the %s %q starts with system:, as only the server's own do; choose another name", what, name)
	}
	return nil
}

// Add puts a certificate in force, beside its user's others.
func (d *Directory) Add(ctx context.Context, cert *x509.Certificate) error {
	name := cert.Subject.CommonName
	return d.update(ctx, name, func(a *account) error {
		if len(a.Active) >= maxActive {
			return fmt.Errorf("%s has %d certificates, which is the limit; revoke them first", name, maxActive)
		}
		a.Active = append(a.Active, d.describe(cert))
		return nil
	})
}

func (d *Directory) describe(cert *x509.Certificate) certificate {
	return certificate{Key: keyOf(cert), Groups: cert.Subject.Organization, Issued: d.cfg.Now().UTC().Truncate(time.Second)}
}

// Revoke withdraws the certificates that name has now, and returns how many those
// were. The administrator gets a new one.
func (d *Directory) Revoke(ctx context.Context, name string) (count int, err error) {
	unknown := fmt.Errorf("this server has issued no certificate to %q; see outrigger user list", name)
	if checkName("user", name) != nil {
		return 0, unknown
	}
	ctx = store.WithReserve(ctx) // a full store must not keep anyone in
	admin := d.cfg.Admin()
	err = d.update(ctx, name, func(a *account) error {
		if name == admin.Subject.CommonName {
			d.enrol(a, admin)
		}
		if count = len(a.Active); count == 0 && len(a.Revoked) == 0 {
			return unknown
		}
		a.revoke(func(keyID) bool { return true })
		return nil
	})
	if err != nil {
		return 0, err
	}
	if err := d.tidy(ctx); err != nil {
		return count, fmt.Errorf("%s is revoked, but the server has yet to %w; it keeps trying", name, err)
	}
	return count, nil
}

// enrol lists a certificate, unless the account knows of it.
func (d *Directory) enrol(a *account, cert *x509.Certificate) {
	if key := keyOf(cert); !a.lists(key) && !slices.Contains(a.Revoked, key) {
		a.Active = append(a.Active, d.describe(cert))
	}
}

func (a *account) revoke(pick func(keyID) bool) {
	var kept []certificate
	for _, c := range a.Active {
		if pick(c.Key) {
			a.Revoked = append(a.Revoked, c.Key)
		} else {
			kept = append(kept, c)
		}
	}
	a.Active = kept
}

// Entry is a certificate in force.
type Entry struct {
	Name   string
	Groups []string
	Issued time.Time
}

// List returns the certificates in force, by name and then in the order of issue.
func (d *Directory) List() (entries []Entry) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(d.accounts)) {
		for _, c := range d.accounts[name].Active {
			if !d.revoked[c.Key] {
				entries = append(entries, Entry{Name: name, Groups: c.Groups, Issued: c.Issued})
			}
		}
	}
	return entries
}

// update returns once the change is in force here. It writes nothing if there is none.
func (d *Directory) update(ctx context.Context, name string, change func(*account) error) error {
	for {
		a, op, err := d.read(ctx, name)
		if err != nil {
			return err
		}
		if err := change(&a); err != nil {
			return err
		}
		body, err := json.Marshal(a)
		if err != nil {
			return err
		}
		if string(body) == string(op.Value.Body) {
			return d.mirror.Wait(ctx, op.If)
		}
		op.Value.Body = body
		version, err := d.cfg.Store.Commit(ctx, []store.Op{op})
		if err == nil {
			return d.mirror.Wait(ctx, version)
		}
		if _, conflict := errors.AsType[*store.ConflictError](err); !conflict {
			return fmt.Errorf("record the user %s: %w", name, err)
		}
	}
}

// read returns an account, which is empty if it is unreadable, and the op that would
// write it back as it is.
func (d *Directory) read(ctx context.Context, name string) (a account, op store.Op, _ error) {
	op = store.Op{Action: store.Put, Key: store.Key{Collection: collection, ID: name}, If: store.Absent}
	switch record, err := d.cfg.Store.Get(ctx, op.Key); {
	case err == nil:
		op.If, op.Value.Body = record.Version, record.Body
		if json.Unmarshal(record.Body, &a) != nil {
			a = account{}
		}
	case controller.Damaged(err):
		op.If = store.Present
	case !errors.Is(err, store.ErrNotFound):
		return a, op, fmt.Errorf("read the user %s: %w", name, err)
	}
	return a, op, nil
}
