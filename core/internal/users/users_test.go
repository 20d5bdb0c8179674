package users_test

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/registry/registrytest"
	"github.com/outrigger-project/outrigger/core/internal/users"
	"github.com/outrigger-project/outrigger/store"
)

func certificate(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, RawSubjectPublicKeyInfo: []byte(rand.Text())}
}

// server has a data directory of its own.
type server struct {
	*users.Directory
	e     *controllertest.Env
	file  string
	admin atomic.Pointer[x509.Certificate]
	stop  func()
}

func newServer(e *controllertest.Env) *server {
	s := &server{e: e, file: filepath.Join(e.TempDir(), "revoked-keys")}
	s.admin.Store(certificate("admin"))
	s.start(e.Store)
	return s
}

func (s *server) start(st store.Store) {
	var err error
	s.Directory, err = users.Load(s.e.Context(), users.Config{
		Store: st, File: s.file, Admin: s.admin.Load, RenewAdmin: func() error { s.admin.Store(certificate("admin")); return nil }, Now: time.Now, Log: s.e.Log,
	})
	s.e.Must(err)
	s.stop = s.e.Start(s.Run)
	s.e.Settle()
}

func (s *server) add(name string) *x509.Certificate {
	cert := certificate(name)
	s.e.Must(s.Add(s.e.Context(), cert))
	return cert
}

func (s *server) revoke(name string, want int) {
	s.e.Helper()
	if count, err := s.Revoke(s.e.Context(), name); err != nil || count != want {
		s.e.Fatalf("Revoke(%s) = %d, %v; want %d", name, count, err, want)
	}
}

func (s *server) admits(want bool, certs ...*x509.Certificate) {
	s.e.Helper()
	for i, cert := range certs {
		if err := s.Admit(s.e.Context(), cert); (err == nil) != want {
			s.e.Errorf("certificate %d, of %s: %v; want admitted to be %t", i, cert.Subject.CommonName, err, want)
		}
	}
}

func TestDirectory_RevokesWhatWasIssuedSoFar(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		s := newServer(e)
		first, second, bob := s.add("ann"), s.add("ann"), s.add("bob")
		s.admits(true, first, second, bob)
		s.revoke("ann", 2)
		e.WantIdle(func() { s.revoke("ann", 0) })
		later := s.add("ann")
		for range 2 {
			s.admits(true, later, bob, s.admin.Load())
			s.admits(false, first, second, certificate("ann"), certificate("admin"))
			s.stop()
			e.WantIdle(func() { s.start(e.Store) })
		}
		if list := s.List(); len(list) != 3 || list[1].Name != "ann" {
			e.Errorf("List = %v, want admin, ann and bob", list)
		}
		for _, name := range []string{"cy", "", "a\x00"} {
			if _, err := s.Revoke(e.Context(), name); err == nil || !strings.Contains(err.Error(), "user list") {
				e.Errorf("Revoke(%q) = %v, want a pointer to the list", name, err)
			}
		}
	})
}

func TestDirectory_RevivesNobodyWhenTheStoreFails(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		s := newServer(e)
		ann, bob, oldAdmin := s.add("ann"), s.add("bob"), s.admin.Load()
		snapshot, err := e.Store.List(e.Context(), store.Query{Range: store.Range{Collection: "server:users"}})
		e.Must(err)
		s.revoke("ann", 1)
		s.revoke("admin", 1)
		s.stop()

		other := registrytest.New(e.T).Store
		s.start(other)
		s.admits(false, ann, bob, oldAdmin)
		s.admits(true, s.admin.Load())
		s.stop()

		for _, record := range snapshot.Records {
			version := store.Absent
			if record.Key.ID == "admin" {
				version = store.Present
			}
			_, err := other.Commit(e.Context(), []store.Op{{Action: store.Put, Key: record.Key, If: version, Value: record.Value}})
			e.Must(err)
		}
		s.start(other)
		s.admits(false, ann, oldAdmin)
		s.admits(true, bob, s.admin.Load())
		s.stop()

		e.Must(os.WriteFile(s.file, []byte("damaged"), 0o600))
		s.start(other) // the store has been told again
		s.admits(false, ann, oldAdmin)
	})
}

func TestDirectory_ReplacesTheAdministratorOnEveryReplica(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		a, b, away := newServer(e), newServer(e), newServer(e)
		old := []*x509.Certificate{a.admin.Load(), b.admin.Load(), away.admin.Load()}
		a.admits(true, old...)
		away.stop()
		a.revoke("admin", 3)
		a.admits(true, a.admin.Load())
		away.start(e.Store)
		for _, s := range []*server{a, b, away} {
			s.admits(false, old...)
			s.admits(true, a.admin.Load(), b.admin.Load(), away.admin.Load())
		}
	})
}

func TestDirectory_KeepsARecordedAdministratorInForce(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		s, recorded := newServer(e), certificate("admin")
		s.admin.Store(recorded)
		e.Must(s.RecordAdmin(e.Context()))
		e.WantIdle(func() { e.Must(s.RecordAdmin(e.Context())) })
		s.admin.Store(certificate("admin"))
		s.admits(true, recorded)
	})
}

func TestDirectory_LosesNoConcurrentAddAndHasALimit(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		s := newServer(e)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				for range 25 {
					s.add("ann")
				}
			})
		}
		group.Wait()
		if err := s.Add(e.Context(), certificate("ann")); err == nil || !strings.Contains(err.Error(), "revoke them first") {
			e.Errorf("the 101st Add = %v", err)
		}
		s.revoke("ann", 100)
	})
}

func TestDirectory_ChecksNames(t *testing.T) {
	controllertest.Test(t, func(e *controllertest.Env) {
		s := newServer(e)
		e.Must(s.Check("Änn Lee/ops@example.com", []string{"system:masters", "on call"}))
		for _, bad := range []string{"", " ann", "a\nb", "a\u200bb", "a\xffb", "system:peer:a", strings.Repeat("a", 65)} {
			if s.Check(bad, nil) == nil || s.Check("ann", []string{bad}) == nil {
				e.Errorf("%q was accepted", bad)
			}
		}
		if s.Check("admin", nil) == nil || s.Check("ann", slices.Repeat([]string{"g"}, 33)) == nil {
			e.Error("the administrator's name, or 33 groups, were accepted")
		}
	})
}
