package password

import (
	"context"
	"errors"
	"hash/maphash"
	"log/slog"
	"time"
)

const (
	// A name is allowed more than a source, so that one source cannot lock a user out.
	sourceBurst, sourceInterval = 10, 6 * time.Second
	nameBurst, nameInterval     = 30, 2 * time.Second
	// After a check the processor is left alone for this many times as long, which
	// holds all checks together to a quarter of one core.
	rest = 3
	// patience is how long an attempt waits for its turn.
	patience = 5 * time.Second
)

// What a check can come to, beside a *WaitError.
var (
	ErrWrong       = errors.New("the name or the password is wrong")
	ErrUnavailable = errors.New("the server cannot read its password file; its log says why")
)

// Checker is safe for concurrent use.
type Checker struct {
	verify         func(name, password string) error
	sources, names *Limiter
	// turn is full while a check runs, and during the rest after it.
	turn chan struct{}
}

// NewChecker returns a checker for the htpasswd file at path, and logs what is wrong
// with that. A bad line keeps out its own user alone.
func NewChecker(path string, log *slog.Logger) *Checker {
	f := &file{path: path, log: log, seed: maphash.MakeSeed()}
	f.load()
	return newChecker(f.check)
}

func newChecker(verify func(name, password string) error) *Checker {
	return &Checker{
		verify:  verify,
		sources: NewLimiter(sourceBurst, sourceInterval),
		names:   NewLimiter(nameBurst, nameInterval),
		turn:    make(chan struct{}, 1),
	}
}

// Check returns nil if password is that of name.
func (c *Checker) Check(ctx context.Context, source, name, password string) error {
	if err := c.sources.Charge(source); err != nil {
		return err
	}
	err := c.names.Charge(name)
	if err == nil {
		if err = c.inTurn(ctx, name, password); errors.Is(err, ErrWrong) {
			return err
		}
		c.names.Refund(name)
	}
	c.sources.Refund(source)
	return err
}

func (c *Checker) inTurn(ctx context.Context, name, password string) error {
	select {
	case c.turn <- struct{}{}:
	case <-time.After(patience):
		return &WaitError{Cause: "too many others are logging in", Wait: patience}
	case <-ctx.Done():
		return ctx.Err()
	}
	start := time.Now()
	defer func() { time.AfterFunc(rest*time.Since(start), func() { <-c.turn }) }()
	return c.verify(name, password)
}
