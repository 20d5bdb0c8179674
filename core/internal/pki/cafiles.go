package pki

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// caFiles is where a CA lies. Its state is in the key files alone, and each step of a
// rotation takes effect with a change of one. The bundle follows from them.
type caFiles struct {
	name, key, nextKey, bundle string
	// cost tells the operator what losing the key means.
	cost string
}

func filesOf(dir, name, cost string) caFiles {
	stem := filepath.Join(dir, name)
	return caFiles{name: name, key: stem + ".key", nextKey: stem + ".next.key", bundle: stem + ".crt", cost: cost}
}

// open loads the CA, or creates it. It never replaces a key that has been in use.
func (f caFiles) open() (*CA, error) {
	withRemedy := func(err error) error {
		return fmt.Errorf("%w; restore it from a backup, or delete it and %s.crt to get a new CA (%s)", err, f.name, f.cost)
	}
	text, err := readFile(f.bundle)
	if err != nil {
		return nil, err
	}
	key, err := readKey(f.key)
	switch {
	case errors.Is(err, errNoKey) && len(text) == 0:
		key, err = createKey(f.key)
	case errors.Is(err, errNoKey), errors.Is(err, errDamagedKey):
		err = withRemedy(err)
	}
	if err != nil {
		return nil, err
	}
	known := rootsIn(text)
	if len(known) > 0 && certificateOf(key, known) == nil {
		return nil, withRemedy(fmt.Errorf("%s is not the key of %s.crt", f.key, f.name))
	}
	ca, err := assemble(f.name, key, nil, known)
	if err != nil {
		return nil, err
	}
	if ca, err = f.withNextKey(ca, known); err != nil {
		return nil, err
	}
	return ca, unlessFull(f.settle(ca))
}

// withNextKey returns ca with the successor that is on disk, if any.
func (f caFiles) withNextKey(ca *CA, known []*x509.Certificate) (*CA, error) {
	next, err := readKey(f.nextKey)
	switch {
	case errors.Is(err, errNoKey):
		return ca, nil
	case errors.Is(err, errDamagedKey):
		return nil, fmt.Errorf("%w; copy it again, or delete it to cancel the rotation", err)
	case err != nil:
		return nil, err
	}
	return assemble(f.name, ca.current.key, next, known)
}

// rotate takes a step on disk, and returns the result. After an error it can be repeated.
func (f caFiles) rotate(ca *CA, step Step) (_ *CA, err error) {
	if step == Begin { // a replica is given the key that another has made
		if ca, err = f.withNextKey(ca, ca.roots()); err != nil {
			return nil, err
		}
	}
	after, err := ca.After(step)
	if err != nil {
		return nil, err
	}
	switch step {
	case Begin:
		err = writeKey(f.nextKey, after.next.key)
	case Finish:
		// open takes a key that the bundle does not name for a stranger's.
		if err = f.settle(ca); err == nil {
			err = writeKey(f.key, after.current.key)
		}
	}
	if err != nil {
		return nil, err
	}
	return after, f.settle(after)
}

// settle removes a successor that ca does not have, and writes the bundle.
func (f caFiles) settle(ca *CA) error {
	if _, err := os.Lstat(f.nextKey); err == nil && ca.next == nil {
		if err := errors.Join(os.Remove(f.nextKey), atomicfile.SyncDir(filepath.Dir(f.nextKey))); err != nil {
			return err
		}
	}
	return f.writeBundle(ca)
}

func (f caFiles) writeBundle(ca *CA) error { return atomicfile.Write(f.bundle, ca.Bundle(), private) }
