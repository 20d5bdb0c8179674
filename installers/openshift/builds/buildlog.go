package builds

import (
	"bytes"
	"fmt"
	"time"
)

const (
	// maxLog is how much of a log's end is kept, with the lines' times.
	maxLog = 512 << 10
	// maxLine is where a line that does not end is broken.
	maxLine = 16 << 10
	// stampLayout starts each line. Its length is fixed, in UTC.
	stampLayout = "2006-01-02T15:04:05.000000000Z "
)

// buildLog is the end of a build's output. What is in lines is never changed, so
// a copy can be read while the original grows.
type buildLog struct {
	// lines holds whole lines, each after the time at which it was reported.
	lines []byte
	// dropped counts the bytes that have gone from the start of lines.
	dropped int64
	// open is a line that has not ended yet.
	open []byte
	// received counts the executor's bytes, by which a repeat is recognized.
	received int64
}

func (l *buildLog) end() int64 { return l.dropped + int64(len(l.lines)) }

// append adds what is new of data, which lies at offset in the executor's output.
func (l *buildLog) append(offset int64, data []byte, now time.Time) {
	if lost := offset - l.received; lost > 0 {
		l.endLine(now)
		l.open = fmt.Appendf(nil, "[%d bytes of output were lost]", lost)
		l.endLine(now)
		l.received = offset
	}
	data = data[min(l.received-offset, int64(len(data))):]
	l.received += int64(len(data))
	stamp := now.UTC().Format(stampLayout)
	for len(data) > 0 {
		room := maxLine - len(l.open)
		text, _, ended := bytes.Cut(data[:min(len(data), room+1)], []byte("\n"))
		if ended {
			data = data[1:]
		} else if ended = len(text) > room; ended {
			text = text[:room]
		}
		if l.open, data = append(l.open, text...), data[len(text):]; ended {
			l.addLine(stamp)
		}
	}
}

// endLine ends the line that is open, if one is.
func (l *buildLog) endLine(now time.Time) {
	if len(l.open) > 0 {
		l.addLine(now.UTC().Format(stampLayout))
	}
}

func (l *buildLog) addLine(stamp string) {
	l.lines, l.open = append(append(append(l.lines, stamp...), l.open...), '\n'), nil
	for len(l.lines) > maxLog {
		first := bytes.IndexByte(l.lines, '\n') + 1
		l.lines, l.dropped = l.lines[first:], l.dropped+int64(first)
	}
}

// start returns the position of the last n lines, less those from before a time.
// If that is all of them, it is the position of the first that there ever was.
func (l *buildLog) start(n int64, since time.Time) int64 {
	earliest := []byte(since.UTC().Format(stampLayout))
	for end := len(l.lines); end > 0; n-- {
		begin := bytes.LastIndexByte(l.lines[:end-1], '\n') + 1
		if n == 0 || bytes.Compare(l.lines[begin:end], earliest) < 0 {
			return l.dropped + int64(end)
		}
		end = begin
	}
	return 0
}

// text returns the lines from a position on.
func (l *buildLog) text(from int64, stamps bool) (out []byte) {
	if from >= l.end() {
		return nil
	}
	if from < l.dropped {
		if stamps {
			out = append(out, l.lines[:min(len(l.lines), len(stampLayout))]...)
		}
		out = append(out, "[earlier lines were dropped]\n"...)
	}
	for line := range bytes.Lines(l.lines[max(from-l.dropped, 0):]) {
		if !stamps {
			line = line[min(len(line)-1, len(stampLayout)):]
		}
		out = append(out, line...)
	}
	return out
}

// progress rises with every change.
func (l *buildLog) progress() int64 { return l.received + l.end() }
