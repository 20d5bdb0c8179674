package core

import (
	"context"
	"crypto/x509"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/core/internal/users"
)

// UserCertificate is a certificate that the server has issued, and not revoked.
type UserCertificate struct {
	Name   string    `json:"name"`
	Groups []string  `json:"groups"`
	Issued time.Time `json:"issued"`
}

type userArguments struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
}

const (
	addUser    admin.Command[userArguments, []byte]       = "user/add"
	revokeUser admin.Command[userArguments, int]          = "user/revoke"
	listUsers  admin.Command[struct{}, []UserCertificate] = "user/list"
)

// AddUser returns a kubeconfig with a new certificate, which lasts until it is revoked.
// The user's earlier ones stay in force. The server keeps no copy of the key.
func (a *Admin) AddUser(ctx context.Context, name string, groups []string) ([]byte, error) {
	return addUser.Call(ctx, a.dataDir, userArguments{Name: name, Groups: groups})
}

// RevokeUser withdraws all certificates issued to a name so far, on every replica, and
// returns how many were in force. For "admin", admin.kubeconfig is made anew.
func (a *Admin) RevokeUser(ctx context.Context, name string) (int, error) {
	return revokeUser.Call(ctx, a.dataDir, userArguments{Name: name})
}

// Users returns the certificates in force, by name.
func (a *Admin) Users(ctx context.Context) ([]UserCertificate, error) {
	return listUsers.Call(ctx, a.dataDir, struct{}{})
}

func (s *Server) openUsers(ctx context.Context) (err error) {
	s.identities.users, err = users.Load(ctx, users.Config{
		Store: s.store, File: filepath.Join(s.cfg.DataDir, "revoked-keys"),
		Admin: func() *x509.Certificate { return s.keys.Admin().Leaf }, RenewAdmin: s.keys.RenewAdmin,
		Now: time.Now, Log: s.cfg.Logger,
	})
	if err != nil {
		return err
	}
	s.registry.Await(s.identities.users.Mirror())
	s.followers = append(s.followers, s.identities.users.Run)
	return nil
}

// admit leaves the certificates of an operator's CA to that CA.
func (s *Server) admit(ctx context.Context, leaf, root *x509.Certificate) error {
	if !s.keys.IsClientCA(root) {
		return nil
	}
	return s.identities.users.Admit(ctx, leaf)
}

// keysChanged follows each change of the client CAs or of the administrator's certificate.
func (s *Server) keysChanged() {
	s.authenticator.ClientCAsChanged()
	s.identities.users.AdminChanged()
}

func (s *Server) serveUserCommands(socket *admin.Server) {
	addUser.Serve(socket, s.addUser)
	revokeUser.Serve(socket, func(ctx context.Context, args userArguments) (int, error) {
		count, err := s.identities.users.Revoke(ctx, args.Name)
		if count > 0 {
			s.cfg.Logger.Info("revoked a user", "user", args.Name, "certificates", count)
		}
		return count, err
	})
	listUsers.Serve(socket, func(ctx context.Context, _ struct{}) (list []UserCertificate, _ error) {
		if err := s.registry.CatchUp(ctx); err != nil {
			return nil, err
		}
		for _, entry := range s.identities.users.List() {
			list = append(list, UserCertificate(entry))
		}
		return list, nil
	})
}

func (s *Server) addUser(ctx context.Context, args userArguments) ([]byte, error) {
	if s.URL() == "" {
		return nil, errors.New("the server has no TCP address for a kubeconfig to lead to; give it one")
	}
	groups := slices.Compact(slices.Sorted(slices.Values(args.Groups)))
	if err := s.identities.users.Check(args.Name, groups); err != nil {
		return nil, err
	}
	cert, err := s.keys.IssueUser(args.Name, groups)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := s.keys.Kubeconfig(s.endpoint.advertisedURL(), cert)
	if err != nil {
		return nil, err
	}
	if err := s.identities.users.Add(ctx, cert.Leaf); err != nil {
		return nil, err
	}
	s.cfg.Logger.Info("added a user", "user", args.Name, "groups", groups)
	return kubeconfig, nil
}
