package gateway

import (
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The server counts these requests as streams, of which it allows thousands.
// Each can hold megabytes, so they have a limit of their own.
const (
	maxRequests        = 64
	maxRequestsPerUser = 32
)

// slots counts the requests in progress, apart from watches.
type slots struct {
	mu   sync.Mutex
	used int
	held map[string]int
}

func (s *slots) take(user string) (release func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used >= maxRequests || s.held[user] >= maxRequestsPerUser {
		return nil, apierrors.NewTooManyRequests("too many requests for the site are in progress; try again later", 1)
	}
	s.used++
	s.held[user]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.used--
		if s.held[user]--; s.held[user] == 0 {
			delete(s.held, user)
		}
	}, nil
}
