package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

const (
	// maxQueued bounds the bytes that wait for the disk.
	maxQueued = 1 << 20
	// patience is how long a request waits for room among them.
	patience = 250 * time.Millisecond
	// gapInterval spaces the reports of losses, which a flood must not multiply.
	gapInterval = time.Minute
	closeTime   = 5 * time.Second
)

// Cause is why an event is not in the log.
type Cause int

// The causes.
const (
	Rationed Cause = iota
	SlowDisk
	FailedWrite
	causes
)

func (c Cause) String() string { return [...]string{"rationed", "slow-disk", "failed-write"}[c] }

// Losses counts missing events by their Cause.
type Losses [causes]uint64

// Log writes events in the background, one to a line. What it cannot write it counts,
// and owns up to: in the server's log, and in an event once that is possible.
type Log struct {
	out io.WriteCloser
	log *slog.Logger

	wake, closing chan struct{}
	closed        chan error

	mu     sync.Mutex
	queued []byte
	// taken is closed when the writer next empties the queue. Once a request has
	// waited for that in vain, stalled spares the others.
	taken   chan struct{}
	stalled bool
	written uint64
	lost    Losses
	// warned is when the server's log last heard of each cause.
	warned [causes]time.Time

	// Only the writer uses these: the losses that the log tells of, and since when there are more.
	reported Losses
	gapSince time.Time
}

// NewLog starts to write to out, which is given whole lines and must keep only whole
// ones. Close closes it.
func NewLog(out io.WriteCloser, log *slog.Logger) *Log {
	l := &Log{
		out: out, log: log,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan error, 1), taken: make(chan struct{}),
	}
	go l.run()
	return l
}

// Counts returns how many events were written, and how many were not.
func (l *Log) Counts() (written uint64, lost Losses) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.written, l.lost
}

// Close writes what is queued. It gives up on a disk that hangs.
func (l *Log) Close() error {
	close(l.closing)
	select {
	case err := <-l.closed:
		return err
	case <-time.After(closeTime):
		return errors.New("close the audit log: its disk does not answer, so the last events are lost")
	}
}

func encode(event *auditv1.Event) []byte {
	line, _ := json.Marshal(event) // it holds only text, numbers and times
	return append(line, '\n')
}

func (l *Log) add(event *auditv1.Event) {
	line := encode(event)
	var timeout <-chan time.Time
	for {
		l.mu.Lock()
		fits, stalled, taken := len(l.queued)+len(line) <= maxQueued, l.stalled, l.taken
		if fits {
			l.queued = append(l.queued, line...)
		}
		l.mu.Unlock()
		switch {
		case fits:
			l.signal()
			return
		case stalled:
			l.lose(SlowDisk, 1)
			return
		case timeout == nil:
			timeout = time.After(patience)
		}
		select {
		case <-taken:
		case <-timeout:
			l.mu.Lock()
			l.stalled = true
			l.mu.Unlock()
		}
	}
}

func (l *Log) lose(cause Cause, count int, details ...any) {
	l.mu.Lock()
	l.lost[cause] += uint64(count) //nolint:gosec // it is not negative
	total, warn := l.lost[cause], time.Since(l.warned[cause]) >= gapInterval
	if warn {
		l.warned[cause] = time.Now()
	}
	l.mu.Unlock()
	if warn {
		l.log.Warn("the audit log is missing events", append([]any{"cause", cause.String(), "soFar", total}, details...)...)
	}
	l.signal()
}

func (l *Log) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *Log) run() {
	var gapDue <-chan time.Time // nil while nothing is missing, so that an idle log sleeps
	for {
		select {
		case <-l.wake:
			l.flush()
		case <-gapDue:
			gapDue = nil
			l.reportGap()
		case <-l.closing:
			l.flush()
			l.reportGap()
			l.closed <- l.out.Close()
			return
		}
		if _, lost := l.Counts(); lost != l.reported && gapDue == nil {
			gapDue = time.After(gapInterval)
			if l.gapSince.IsZero() {
				l.gapSince = time.Now()
			}
		}
	}
}

func (l *Log) flush() {
	l.mu.Lock()
	batch := l.queued
	l.queued, l.stalled = nil, false
	close(l.taken)
	l.taken = make(chan struct{})
	l.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	n, err := l.out.Write(batch)
	l.mu.Lock()
	l.written += uint64(lines(batch[:n])) //nolint:gosec // it is not negative
	l.mu.Unlock()
	if err != nil {
		l.lose(FailedWrite, lines(batch[n:]), "error", err)
	}
}

func (l *Log) reportGap() {
	_, lost := l.Counts()
	if lost == l.reported {
		return
	}
	var news Losses
	for cause := range news {
		news[cause] = lost[cause] - l.reported[cause]
	}
	if l.gapSince.IsZero() {
		l.gapSince = time.Now()
	}
	if _, err := l.out.Write(encode(gapEvent(l.gapSince, news))); err == nil {
		l.reported, l.gapSince = lost, time.Time{}
	}
}

func lines(data []byte) int { return bytes.Count(data, []byte{'\n'}) }
