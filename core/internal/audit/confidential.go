package audit

import (
	"errors"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

// ErrWithheld takes the place of an error in the server's log.
var ErrWithheld = errors.New("the cause is withheld, since it may quote a secret")

// Confidential reports whether the objects of r are secrets.
func Confidential(r *catalog.Resource) bool {
	return r.Encrypted || r.Stored != nil && r.Stored.Resource.Encrypted
}

// Discreet returns what may be logged of an error about an object of r, and nil for nil.
func Discreet(r *catalog.Resource, err error) error {
	if err != nil && Confidential(r) {
		return ErrWithheld
	}
	return err
}
