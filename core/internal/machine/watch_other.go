//go:build !linux

package machine

import (
	"context"
	"errors"
)

func watch(context.Context, func()) error { return errors.ErrUnsupported }
