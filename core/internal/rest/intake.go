package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

const (
	// A body is read a piece at a time, and each must arrive within pieceTime. The
	// limit on requests bounds the memory of bodies that weigh no more than one.
	pieceBytes = 64 << 10
	pieceTime  = 10 * time.Second
	// largeBodyBytes bounds the sum of the others, while their requests last.
	largeBodyBytes = 16 << 20
	// valueBytes is how much plain text takes the memory of one field or item.
	valueBytes = 64
)

// allowance shares largeBodyBytes out as the limiter does its slots: a user gets at
// most three quarters of what others leave. It never queues, since on HTTP/2 an unread
// body holds up the other requests of its connection.
type allowance struct {
	mu   sync.Mutex
	used int64
	held map[string]int64
}

func (a *allowance) take(user string, size int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	held := a.held[user]
	if left := largeBodyBytes - (a.used - held); held+size > left*3/4 {
		return false
	}
	if a.held == nil {
		a.held = map[string]int64{}
	}
	a.used += size
	a.held[user] += size
	return true
}

func (a *allowance) give(user string, size int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used -= size
	if a.held[user] -= size; a.held[user] == 0 {
		delete(a.held, user)
	}
}

// payer is whose allowance a body counts against. Impersonation brings no more of it.
func (x *exchange) payer() string { return cmp.Or(x.info.Impersonator, x.info.User).Name }

// reserve raises the request's part of the allowance to size.
func (x *exchange) reserve(size int64) error {
	if size <= pieceBytes || size <= x.reserved {
		return nil
	}
	if !x.bodies.take(x.payer(), size-x.reserved) {
		return apierrors.NewTooManyRequests("too many large requests are in progress; try again later", 1)
	}
	x.reserved = size
	return nil
}

func (x *exchange) unreserve() {
	if x.reserved > 0 {
		x.bodies.give(x.payer(), x.reserved)
	}
}

func (x *exchange) readBody() ([]byte, error) {
	if x.r.ContentLength > object.MaxBytes {
		return nil, malformed(object.ErrTooLarge)
	}
	if err := x.reserve(x.r.ContentLength); err != nil {
		return nil, err
	}
	var body bytes.Buffer
	body.Grow(int(max(x.r.ContentLength, 0)) + bytes.MinRead)
	for {
		n, err := x.readPiece(&body)
		if err != nil {
			return nil, err
		}
		if body.Len() > object.MaxBytes {
			return nil, malformed(object.ErrTooLarge)
		}
		if n < pieceBytes {
			return body.Bytes(), x.weigh(body.Bytes())
		}
		if err := x.reserve(int64(body.Len())); err != nil {
			return nil, err
		}
	}
}

// weigh reserves for what a body will come to once it is decoded.
func (x *exchange) weigh(body []byte) error {
	size, values := len(body), 0
	has := func(text string) bool { return bytes.Contains(body, []byte(text)) }
	switch media := x.mediaType(); {
	case media == protobufType:
		if values = object.CountProtobuf(bytes.TrimPrefix(body, []byte(protobufMark))); values > object.MaxValues {
			return malformed(object.ErrTooMany)
		}
	case (media == yamlType || media == applyPatch) && !json.Valid(body):
		if values = object.CountYAML(body); has("&") && has("*") {
			size = object.MaxBytes // aliases can make it so
		}
	default:
		if values = object.CountJSON(body); media == jsonPatch && (has(`"copy"`) || has(`\u006`) || has(`\u007`) || has("\x00")) {
			size = object.MaxBytes // and so can copies, however they are spelled
		}
	}
	return x.reserve(int64(size + valueBytes*min(values, object.MaxValues)))
}

// readPiece uses a timer, since a deadline on HTTP/2 costs a message to the
// connection's goroutine.
func (x *exchange) readPiece(body *bytes.Buffer) (int64, error) {
	interrupted := make(chan struct{})
	timer := time.AfterFunc(pieceTime, func() {
		defer close(interrupted)
		_ = http.NewResponseController(x.w).SetReadDeadline(time.Now()) // fails only where there is no connection
	})
	n, err := body.ReadFrom(io.LimitReader(x.r.Body, pieceBytes))
	if !timer.Stop() {
		<-interrupted
		return n, apierr.New(http.StatusRequestTimeout, metav1.StatusReasonTimeout,
			fmt.Sprintf("the request's body comes too slowly; send at least %d KiB every %s", pieceBytes>>10, pieceTime))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	return n, malformed(err)
}
