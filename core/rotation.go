package core

import (
	"context"
	"fmt"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/core/internal/pki"
)

// CA names one of the server's certificate authorities.
type CA string

// The authorities.
const (
	// ServingCA signs the server's certificate, and is what clients trust.
	ServingCA CA = "serving"
	// ClientCA signs the certificates of the administrator and of users.
	ClientCA CA = "client"
	// ServiceCA signs the certificates that Services ask for.
	ServiceCA CA = "service"
)

// CAStatus identifies the keys of a CA.
type CAStatus struct {
	Name CA `json:"name"`
	// Key is empty for a service CA that nothing has needed yet.
	Key string `json:"key,omitempty"`
	// NextKey is set during a rotation.
	NextKey string `json:"nextKey,omitempty"`
	// Problem says why the keys cannot be read.
	Problem string `json:"problem,omitempty"`
}

type rotationArguments struct {
	CA   CA       `json:"ca"`
	Step pki.Step `json:"step"`
}

const (
	listCAs  admin.Command[struct{}, []CAStatus]        = "certs/list"
	rotateCA admin.Command[rotationArguments, struct{}] = "certs/rotate"
)

// CAs returns the state of each CA.
func (a *Admin) CAs(ctx context.Context) ([]CAStatus, error) {
	return listCAs.Call(ctx, a.dataDir, struct{}{})
}

// BeginRotation gives a CA a new key, which signs from then on. Certificates and clients
// of the old one go on working until FinishRotation. To repeat it changes nothing.
func (a *Admin) BeginRotation(ctx context.Context, ca CA) error { return a.rotate(ctx, ca, pki.Begin) }

// FinishRotation drops the old key. Whatever dates from before BeginRotation stops working.
func (a *Admin) FinishRotation(ctx context.Context, ca CA) error {
	return a.rotate(ctx, ca, pki.Finish)
}

// CancelRotation drops the new key. What that has signed goes on working.
func (a *Admin) CancelRotation(ctx context.Context, ca CA) error {
	return a.rotate(ctx, ca, pki.Cancel)
}

func (a *Admin) rotate(ctx context.Context, ca CA, step pki.Step) error {
	_, err := rotateCA.Call(ctx, a.dataDir, rotationArguments{CA: ca, Step: step})
	return err
}

func (s *Server) serveCertificateCommands(socket *admin.Server) {
	listCAs.Serve(socket, func(ctx context.Context, _ struct{}) ([]CAStatus, error) { return s.caStatus(ctx), nil })
	rotateCA.Serve(socket, func(ctx context.Context, args rotationArguments) (none struct{}, err error) {
		switch args.CA {
		case ServingCA, ClientCA:
			err = s.rotateOwnCA(ctx, string(args.CA), args.Step)
		case ServiceCA:
			err = s.certificates.serviceCA.Rotate(ctx, args.Step)
		default:
			err = fmt.Errorf("there is no CA named %q; choose serving, client or service", string(args.CA))
		}
		if err == nil {
			s.cfg.Logger.Info("took a step in the rotation of a CA", "ca", args.CA, "step", args.Step)
		}
		return none, err
	})
}

func (s *Server) caStatus(ctx context.Context) []CAStatus {
	own := s.keys.KeyIDs()
	ids, err := s.certificates.serviceCA.KeyIDs(ctx)
	service := statusOf(ServiceCA, ids)
	if err != nil {
		service.Problem = err.Error()
	}
	return []CAStatus{statusOf(ServingCA, own[pki.Serving]), statusOf(ClientCA, own[pki.Client]), service}
}

func statusOf(name CA, ids []string) CAStatus {
	ids = append(ids, "", "")
	return CAStatus{Name: name, Key: ids[0], NextKey: ids[1]}
}

// rotateOwnCA takes a step for a CA of which each replica has its own copy.
func (s *Server) rotateOwnCA(ctx context.Context, name string, step pki.Step) error {
	s.certificates.rotating.Lock()
	defer s.certificates.rotating.Unlock()
	if err := s.checkStepOnReplica(name, step); err != nil {
		return err
	}
	if name == pki.Client { // the step may replace the administrator's key
		if err := s.identities.users.RecordAdmin(ctx); err != nil {
			return err
		}
	}
	err := s.keys.Rotate(name, step) // it may be in force despite an error
	if s.agreement != nil {
		s.agreement.SetCAs(s.keys.KeyIDs())
	}
	s.keysChanged()
	return err
}

// checkStepOnReplica refuses a step that would leave another replica with no key in common.
func (s *Server) checkStepOnReplica(name string, step pki.Step) error {
	ids := s.keys.KeyIDs()[name]
	if s.agreement == nil || len(ids) < 2 || step == pki.Begin {
		return nil
	}
	dropped, kept, remedy := ids[0], ids[1], "copy this one's *.next.key into each pki folder, and begin the rotation there"
	if step == pki.Cancel {
		dropped, kept, remedy = kept, dropped, "they have finished the rotation, so finish it here too"
	}
	switch lacking, err := s.agreement.Lacking(name, dropped, kept); {
	case err != nil:
		return err
	case lacking > 0:
		return fmt.Errorf("the key that would remain is missing on %d of the running replicas; %s", lacking, remedy)
	}
	return nil
}
