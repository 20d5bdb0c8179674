package catalog

import (
	"sync"
	"sync/atomic"
	"time"
)

// keepFor is how long a compiled schema, or the like, outlasts its last use: at least
// this, and at most twice. They are many times the size of their text, and most kinds
// of a device are written seldom.
const keepFor = time.Minute

// cached is a value that is built on first use, and again after it has been let go.
// Its timer runs only while it holds one.
type cached[T any] struct {
	build func() (*T, error)
	// forever turns the letting go off.
	forever bool

	building sync.Mutex
	result   atomic.Pointer[result[T]]
	used     atomic.Bool
}

type result[T any] struct {
	value *T
	err   error
}

func (c *cached[T]) get() (*T, error) {
	r := c.result.Load()
	if r == nil {
		r = c.fill()
	} else if !c.used.Load() { // a store on every call would have processors fight over the flag
		c.used.Store(true)
	}
	return r.value, r.err
}

func (c *cached[T]) fill() *result[T] {
	c.building.Lock()
	defer c.building.Unlock()
	r := c.result.Load()
	if r == nil {
		r = &result[T]{}
		r.value, r.err = c.build()
		c.result.Store(r)
		if !c.forever {
			time.AfterFunc(keepFor, c.age)
		}
	}
	return r
}

func (c *cached[T]) age() {
	if c.used.Swap(false) {
		time.AfterFunc(keepFor, c.age)
	} else {
		c.result.Store(nil)
	}
}

// Derive returns what build makes of v, and keeps it for as long as it is in use. The
// type T names the result, so each caller uses a type of its own.
func Derive[T any](v *Version, build func(*Version) (*T, error)) (*T, error) {
	return derive(v, build, false)
}

// Keep is Derive for a small result, which stays for as long as v lives.
func Keep[T any](v *Version, build func(*Version) (*T, error)) (*T, error) {
	return derive(v, build, true)
}

func derive[T any](v *Version, build func(*Version) (*T, error), forever bool) (*T, error) {
	var key *T
	c, ok := v.derived.Load(key)
	if !ok {
		c, _ = v.derived.LoadOrStore(key, &cached[T]{build: func() (*T, error) { return build(v) }, forever: forever})
	}
	return c.(*cached[T]).get() //nolint:forcetypeassert // the key's type fixes the value's
}
