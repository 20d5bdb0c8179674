package core

import (
	"cmp"
	"fmt"
	"time"
)

const minShutdownTimeout = 100 * time.Millisecond

func (c *Config) completeShutdown() error {
	if c.ShutdownTimeout = cmp.Or(c.ShutdownTimeout, 2*time.Second); c.ShutdownTimeout < minShutdownTimeout {
		return fmt.Errorf("shutdown timeout %s is too short; give %s or more", c.ShutdownTimeout, minShutdownTimeout)
	}
	return nil
}

// The shares of ShutdownTimeout. Its last eighth is left for closing the store.

// drainTime is for requests in progress and, meanwhile, for the farewell to peers.
func (c *Config) drainTime() time.Duration { return c.ShutdownTimeout / 2 }

// unwindTime is for the handlers of the requests that were then cut off.
func (c *Config) unwindTime() time.Duration { return c.ShutdownTimeout / 8 }

// cleanupTime is for the plugins' cleanups.
func (c *Config) cleanupTime() time.Duration { return c.ShutdownTimeout / 4 }
