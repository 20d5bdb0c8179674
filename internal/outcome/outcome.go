// Package outcome tells a filter how a request was answered, without the cost of
// wrapping its ResponseWriter once more.
package outcome

import (
	"context"
	"net/http"

	"github.com/outrigger-project/outrigger/filters/request"
)

// Reply is the ResponseWriter that the Context filter hands to the chain's outer filters.
type Reply interface {
	http.ResponseWriter
	// Status is zero until the headers are final.
	Status() int
	// OnStart has f called, on the goroutine that writes, once they are.
	OnStart(f func())
}

// Code returns the status that the client gets from a handler that has ended, by
// returning or else by a panic.
func Code(ctx context.Context, reply Reply, returned bool) int {
	switch {
	case !returned:
		return http.StatusInternalServerError
	case reply.Status() != 0:
		return reply.Status()
	case ctx.Err() != nil && !request.From(ctx).LongRunning:
		return http.StatusGatewayTimeout
	}
	return http.StatusOK
}
