package users

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/store"
)

// tidy makes the file, the store and the administrator's key agree on what is
// revoked. Where they do, it writes nothing.
func (d *Directory) tidy(ctx context.Context) error {
	d.tidying.Lock()
	defer d.tidying.Unlock()
	ctx = store.WithReserve(ctx)
	// A file that cannot be written must not keep the owner from a new key.
	return errors.Join(d.writeRevoked(), d.keepAdmin(ctx), d.revokeAgain(ctx))
}

// RecordAdmin returns once the administrator's present key is on record, so that it goes
// on working when another takes its place.
func (d *Directory) RecordAdmin(ctx context.Context) error {
	d.tidying.Lock()
	defer d.tidying.Unlock()
	return d.keepAdmin(store.WithReserve(ctx))
}

func (d *Directory) isRevoked(key keyID) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.revoked[key]
}

func (d *Directory) keepAdmin(ctx context.Context) error {
	if d.isRevoked(keyOf(d.cfg.Admin())) {
		if err := d.cfg.RenewAdmin(); err != nil {
			return fmt.Errorf("replace the administrator's key: %w", err)
		}
		d.cfg.Log.Info("the administrator's certificate was revoked; admin.kubeconfig holds a new one")
	}
	admin := d.cfg.Admin()
	d.mu.RLock()
	listed := d.accounts[admin.Subject.CommonName].lists(keyOf(admin))
	d.mu.RUnlock()
	if listed {
		return nil
	}
	return d.update(ctx, admin.Subject.CommonName, func(a *account) error {
		d.enrol(a, admin)
		return nil
	})
}

// revokeAgain tells a store that was set back, and so the other replicas, what it forgot.
func (d *Directory) revokeAgain(ctx context.Context) error {
	d.mu.RLock()
	accounts := maps.Clone(d.accounts)
	d.mu.RUnlock()
	for name, a := range accounts {
		if !slices.ContainsFunc(a.Active, func(c certificate) bool { return d.isRevoked(c.Key) }) {
			continue
		}
		err := d.update(ctx, name, func(a *account) error {
			a.revoke(d.isRevoked)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Directory) writeRevoked() error {
	d.mu.RLock()
	keys := slices.Sorted(maps.Keys(d.revoked))
	d.mu.RUnlock()
	if len(keys) == 0 {
		return nil
	}
	var text []byte
	for _, key := range keys {
		text = append(append(text, key...), '\n')
	}
	if err := atomicfile.Write(d.cfg.File, text, 0o600); err != nil {
		return fmt.Errorf("save the revoked keys: %w", err)
	}
	return nil
}

// readRevoked passes over what is damaged, since the store has it too.
func readRevoked(path string, log *slog.Logger) (map[keyID]bool, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("load the revoked keys: %w; let the server read that file", err)
	}
	revoked, damaged := map[keyID]bool{}, false
	for word := range strings.FieldsSeq(string(text)) {
		if sum, err := hex.DecodeString(word); err == nil && len(sum) == sha256.Size {
			revoked[keyID(word)] = true
		} else {
			damaged = true
		}
	}
	if damaged {
		log.Warn("part of the list of revoked keys is unreadable; it is made again from the store", "path", path)
	}
	return revoked, nil
}
