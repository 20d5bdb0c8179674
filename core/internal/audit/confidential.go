package audit

import "github.com/outrigger-project/outrigger/core/internal/catalog"

// Withheld takes the place of an error's text in the server's log.
const Withheld = "withheld, since it may quote a secret"

// Confidential reports whether the objects of r are secrets.
func Confidential(r *catalog.Resource) bool {
	return r.Encrypted || r.Stored != nil && r.Stored.Resource.Encrypted
}

// Loggable returns what the server's log may say of an error about an object of r.
func Loggable(r *catalog.Resource, err error) string {
	if Confidential(r) {
		return Withheld
	}
	return err.Error()
}
