package pki

import (
	"log/slog"
	"sync/atomic"
	"time"
)

// The years in which this release can be running. Nothing on the machine tells a clock
// that is some years ahead from a device that has been in service for that long.
const firstYear, lastYear = 2026, 2075

// IsDoubtful reports whether a reading of the wall clock is plainly wrong.
func IsDoubtful(now time.Time) bool { return now.Year() < firstYear || now.Year() > lastYear }

// ClockCheck tells the log, once, of a clock that is plainly wrong.
type ClockCheck struct {
	Log    *slog.Logger
	warned atomic.Bool
}

// Look judges a reading of the wall clock.
func (c *ClockCheck) Look(now time.Time) {
	if IsDoubtful(now) && !c.warned.Swap(true) {
		c.Log.Warn("the clock is doubtful; the server's own certificates work regardless, but expiring tokens and other issuers' certificates may not",
			"now", now.UTC().Format(time.RFC3339))
	}
}
