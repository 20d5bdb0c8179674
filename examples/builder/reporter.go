package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/outrigger-project/outrigger/filters/request"
)

const (
	// heartbeat is the longest time between two reports.
	heartbeat = 10 * time.Second
	// gather is how long output waits for more, so that a report is worth its cost.
	gather = 200 * time.Millisecond
	// retryPause follows a report that the server could not take.
	retryPause = 2 * time.Second
	// reportSize is the most output in one report, in bytes.
	reportSize = 32 << 10
)

// reporter tells the server of one build.
type reporter struct {
	executor *executor
	build    *build
	offset   int64
}

// send tries until the server has given an answer. The offset makes a repeat harmless.
func (r *reporter) send(ctx context.Context, m message) error {
	m.Offset = r.offset
	for {
		_, err := r.executor.post(ctx, r.build, "report", "BuildReport", m)
		if err == nil {
			r.offset += int64(len(m.Log))
			return nil
		}
		if code := request.StatusOf(err).Code; code < http.StatusInternalServerError && code != http.StatusTooManyRequests {
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return err
		}
	}
}

// relay reports what comes out of a pipe, until that ends or a report is refused.
// While it waits for the server, the pipe holds the build's processes back.
func (r *reporter) relay(ctx context.Context, output *os.File) error {
	buffer := make([]byte, reportSize)
	for {
		_ = output.SetReadDeadline(time.Now().Add(heartbeat)) // a pipe takes one
		n, err := output.Read(buffer)
		if err == nil {
			_ = output.SetReadDeadline(time.Now().Add(gather))
			var more int
			more, err = io.ReadFull(output, buffer[n:])
			n += more
		}
		if err := r.send(ctx, message{Log: buffer[:n]}); err != nil {
			return err
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil // the pipe has ended, or was closed
		}
	}
}
