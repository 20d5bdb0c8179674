package core

import (
	"context"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/internal/crypt"
)

// EncryptionKey describes one of the data keys that encrypt objects.
type EncryptionKey struct {
	ID uint64 `json:"id"`
	// Current is set for the one that new writes use.
	Current bool `json:"current,omitempty"`
	// Lost says that the key file does not unwrap it.
	Lost bool `json:"lost,omitempty"`
	// Records counts those that it protects, history aside.
	Records int `json:"records"`
}

// RotateOptions adjusts Admin.RotateEncryptionKeys.
type RotateOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

	// RenewKeyFile also gives the key file a new key, in place of those that it has.
	// A replica refuses it, since the others would lack that key.
	RenewKeyFile bool `json:"renewKeyFile,omitempty"`
	// AbandonLostKeys goes ahead without the right key file, and makes a new one if there
	// is none. The lost keys are kept, still wrapped, for as long as records need them.
	AbandonLostKeys bool `json:"abandonLostKeys,omitempty"`
}

const (
	listKeys   admin.Command[struct{}, []EncryptionKey] = "keys/list"
	rotateKeys admin.Command[RotateOptions, int]        = "keys/rotate"
)

// EncryptionKeys returns the data keys, the oldest first.
func (a *Admin) EncryptionKeys(ctx context.Context) ([]EncryptionKey, error) {
	return listKeys.Call(ctx, a.dataDir, struct{}{})
}

// RotateEncryptionKeys encrypts all that is encrypted with a new data key, and retires
// the old ones. It returns the number of records rewritten. It is safe to interrupt.
func (a *Admin) RotateEncryptionKeys(ctx context.Context, opts RotateOptions) (int, error) {
	return rotateKeys.Call(ctx, a.dataDir, opts)
}

func (s *Server) serveKeyCommands(socket *admin.Server) {
	listKeys.Serve(socket, func(ctx context.Context, _ struct{}) (list []EncryptionKey, _ error) {
		keys, err := s.encryption.Keys(ctx)
		for _, key := range keys {
			list = append(list, EncryptionKey(key))
		}
		return list, err
	})
	rotateKeys.Serve(socket, func(ctx context.Context, opts RotateOptions) (int, error) {
		rewritten, err := s.encryption.Rotate(ctx, crypt.Rotation{RenewKeyFile: opts.RenewKeyFile, AbandonLostKeys: opts.AbandonLostKeys})
		if err == nil {
			s.cfg.Logger.Info("rotated the encryption keys", "rewritten", rewritten, "renewKeyFile", opts.RenewKeyFile, "abandonLostKeys", opts.AbandonLostKeys)
		}
		return rewritten, err
	})
}
