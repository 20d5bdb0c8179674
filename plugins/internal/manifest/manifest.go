// Package manifest reads NAME.yaml, in which an operator pins, configures,
// restricts and empowers a plugin.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// defaultCallTimeout applies unless the file sets callTimeout.
const defaultCallTimeout = 10 * time.Second

// Manifest is what the file says. The zero value stands for no file. Its JSON
// form is kept in the data folder.
type Manifest struct {
	// SHA256 is the only executable that may run, in lower-case hex.
	SHA256      string          `json:"sha256,omitempty"`
	Settings    json.RawMessage `json:"settings,omitempty"`
	CallTimeout time.Duration   `json:"callTimeout,omitempty"`
	Policy      Policy          `json:"policy,omitzero"`
}

// Policy is what a plugin may do. Unlike its settings, it is never rolled back.
type Policy struct {
	User        string `json:"user,omitempty"`
	MemoryLimit int64  `json:"memoryLimit,omitempty"`
	// Paths is nil for no restriction.
	Paths  *Paths `json:"paths,omitempty"`
	Grants Grants `json:"grants,omitzero"`
}

// Paths are absolute.
type Paths struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
}

// Grants are the powers that a plugin lacks by default.
type Grants struct {
	UnprotectedRoutes []string        `json:"unprotectedRoutes,omitempty"`
	Authenticators    []Authenticator `json:"authenticators,omitempty"`
	// Admission may hold "*" for any group or any resource.
	Admission []schema.GroupResource `json:"admission,omitempty"`
}

// Authenticator lets a plugin see the tokens that start with Prefix.
type Authenticator struct {
	Prefix string `json:"prefix"`
	// SystemNames are the system: users and groups that it may return. A final
	// "*" matches any ending.
	SystemNames []string `json:"systemNames,omitempty"`
}

// Timeout returns the deadline of a call.
func (m Manifest) Timeout() time.Duration { return cmp.Or(m.CallTimeout, defaultCallTimeout) }

// Equal reports whether the two say the same.
func (m Manifest) Equal(other Manifest) bool {
	a, errA := json.Marshal(m)
	b, errB := json.Marshal(other)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
