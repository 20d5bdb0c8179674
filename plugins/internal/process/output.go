package process

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/time/rate"
)

const (
	// maxLine is where a line is cut.
	maxLine = 16 << 10
	// The log takes a burst of lines, and from then on so many a second.
	logBurst, logRate = 500, 50
	// The tail holds so many lines, of so many bytes.
	tailLines, tailWidth = 20, 300
)

// Output takes what a plugin's processes print. It passes it to the log, at a
// bounded rate, and keeps the end of standard error.
type Output struct {
	log   *slog.Logger
	limit *rate.Limiter

	mu      sync.Mutex
	tail    []string
	dropped int
}

// NewOutput returns an Output that writes to log.
func NewOutput(log *slog.Logger) *Output {
	return &Output{log: log, limit: rate.NewLimiter(logRate, logBurst)}
}

// Tail returns the last lines of standard error.
func (o *Output) Tail() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.tail)
}

func (o *Output) keep(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail = append(o.tail[max(0, len(o.tail)+1-tailLines):], line)
}

func (o *Output) write(r record) {
	ctx := context.Background()
	if !o.log.Enabled(ctx, r.level) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.limit.Allow() {
		o.dropped++
		return
	}
	if o.dropped > 0 {
		o.log.Warn("the plugin prints too much, so lines were left out", "lines", o.dropped)
		o.dropped = 0
	}
	o.log.LogAttrs(ctx, r.level, r.message, r.attrs...)
}

// stream splits one output of one process into lines.
type stream struct {
	output *Output
	// handshake is set for standard output, and gets the first line that looks like one.
	handshake chan string
	greeted   bool

	partial []byte
	// fatal is the line with which Go's runtime began to die, and last the last plain line.
	fatal, last string
}

func (o *Output) stdout() *stream { return &stream{output: o, handshake: make(chan string, 1)} }
func (o *Output) stderr() *stream { return &stream{output: o} }

func (s *stream) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		s.partial = append(s.partial, piece[:min(len(piece), maxLine-len(s.partial))]...)
		if piece[len(piece)-1] == '\n' {
			s.flush()
		}
	}
	return len(data), nil
}

// flush ends the current line.
func (s *stream) flush() {
	line := strings.TrimRightFunc(string(s.partial), unicode.IsSpace)
	s.partial = s.partial[:0]
	if line == "" {
		return
	}
	if s.handshake != nil && !s.greeted && isHandshake(line) {
		s.greeted = true
		s.handshake <- line
		return
	}
	r, structured := parseRecord(line)
	if !structured {
		r = record{level: slog.LevelInfo, message: printable(line)}
	}
	s.output.write(r)
	if s.handshake != nil {
		return
	}
	line = Brief(line, tailWidth)
	s.output.keep(line)
	if s.last = line; structured {
		s.last = ""
	}
	switch head, _, _ := strings.Cut(line, ": "); head {
	case "panic", "fatal error", "runtime/cgo", "SIGSEGV", "SIGBUS", "SIGILL", "SIGQUIT":
		s.fatal = line
	}
}

// cause returns the line that best says why the process ended, once it has.
func (s *stream) cause() string {
	if s.flush(); s.fatal != "" {
		return s.fatal
	}
	return s.last
}

func isHandshake(line string) bool {
	return line[0] >= '0' && line[0] <= '9' && strings.Count(line, "|") >= 3
}

// Brief returns text as one line of about width bytes at most, fit for a terminal.
func Brief(text string, width int) string {
	if len(text) > width {
		text = text[:width] + "..."
	}
	return printable(text)
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
