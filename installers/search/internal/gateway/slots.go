package gateway

import (
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The server counts whatever comes here as one stream, of which it allows
// thousands. But a request can hold megabytes, and a watch is a stream per source.
const (
	maxRequests = 64
	maxStreams  = 4096
)

// slots is a budget of which no user gets more than half.
type slots struct {
	what string
	size int

	mu   sync.Mutex
	used int
	held map[string]int
}

func newSlots(what string, size int) *slots {
	return &slots{what: what, size: size, held: map[string]int{}}
}

func (s *slots) take(user string, n int) (release func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used+n > s.size || s.held[user]+n > s.size/2 {
		return nil, apierrors.NewTooManyRequests("too many "+s.what+" for the site are in progress; try again later", 1)
	}
	s.used += n
	s.held[user] += n
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.used -= n
		if s.held[user] -= n; s.held[user] == 0 {
			delete(s.held, user)
		}
	}, nil
}
