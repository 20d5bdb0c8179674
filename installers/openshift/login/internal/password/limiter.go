package password

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"
)

// buckets is fixed, so that memory is too. Keys that fall in one bucket share its
// allowance, and no flood of new keys can make the limiter forget an old one.
const buckets = 4096

// Limiter allows each key a burst of failures, and then one for each interval. An
// attempt counts as failed from its start, so that many at once get no further.
type Limiter struct {
	burst    time.Duration
	interval time.Duration
	seed     maphash.Seed
	start    time.Time

	mu sync.Mutex
	// clear is when each bucket is rid of its failures, on the monotonic clock.
	clear [buckets]time.Duration
}

// NewLimiter returns a limiter that has seen no failure.
func NewLimiter(burst int, interval time.Duration) *Limiter {
	return &Limiter{burst: time.Duration(burst) * interval, interval: interval, seed: maphash.MakeSeed(), start: time.Now()}
}

// Charge counts an attempt, or returns a *WaitError.
func (l *Limiter) Charge(key string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, now := l.bucket(key), time.Since(l.start)
	next := max(*bucket, now) + l.interval
	if wait := next - now - l.burst; wait > 0 {
		return &WaitError{Cause: "too many attempts have failed", Wait: wait}
	}
	*bucket = next
	return nil
}

// Refund takes back the charge for an attempt that did not fail.
func (l *Limiter) Refund(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*l.bucket(key) -= l.interval
}

func (l *Limiter) bucket(key string) *time.Duration {
	return &l.clear[maphash.String(l.seed, key)%buckets]
}

// Source returns the key for a request's RemoteAddr. One IPv6 host has a whole /64
// to choose from.
func Source(remoteAddr string) string {
	address, err := netip.ParseAddrPort(remoteAddr)
	if err != nil {
		return remoteAddr
	}
	ip := address.Addr().Unmap()
	if ip.Is4() {
		return ip.String()
	}
	return netip.PrefixFrom(ip, 64).Masked().String()
}

// WaitError refuses an attempt without looking at it.
type WaitError struct {
	Cause string
	Wait  time.Duration
}

func (e *WaitError) Error() string { return e.Cause }
