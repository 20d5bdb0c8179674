package authn

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"reflect"
	"sync/atomic"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/standing"
)

// tokenFile holds the tokens that a file had when it was last good.
type tokenFile struct {
	path    string
	log     *slog.Logger
	tokens  atomic.Pointer[staticTokens]
	grounds standing.Grounds
	// fault is what is wrong with the file now. It has been logged.
	fault string
}

func (f *tokenFile) owner(ctx context.Context, token string) *request.User {
	f.grounds.Note(ctx, "")
	return (*f.tokens.Load())[sha256.Sum256([]byte(token))]
}

func (f *tokenFile) load() (changed bool, err error) {
	tokens, err := readTokenFile(f.path)
	if err != nil {
		return false, err
	}
	if old := f.tokens.Load(); old != nil && reflect.DeepEqual(*old, tokens) {
		return false, nil
	}
	if len(tokens) == 0 {
		f.log.Warn("the token file holds no token", "path", f.path)
	}
	f.tokens.Store(&tokens)
	f.grounds.ChangedAll()
	return true, nil
}

func (f *tokenFile) reload() {
	switch changed, err := f.load(); {
	case err != nil && err.Error() != f.fault:
		f.fault = err.Error()
		f.log.Error("the token file has become unusable; its earlier tokens stay in force", "error", err)
	case err == nil && (changed || f.fault != ""):
		f.fault = ""
		f.log.Info("the token file was read again", "path", f.path, "count", len(*f.tokens.Load()))
	}
}
