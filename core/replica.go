package core

import (
	"context"

	"github.com/outrigger-project/outrigger/filters"
)

func (s *Server) authorize(ctx context.Context, access filters.Access) (filters.Decision, error) {
	return s.authorizer.Authorize(ctx, access)
}
