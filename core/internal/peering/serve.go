package peering

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/peers"
)

// TLS is for tls.Config.GetConfigForClient. It leaves all but peers to the ordinary
// configuration.
func (s *Site) TLS(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	if hello.ServerName != protocolHost && hello.ServerName != apiHost {
		return nil, nil
	}
	own := s.standing.Load().credential
	if own == nil {
		return nil, errors.New("a peer calls, but this server belongs to no site")
	}
	return &tls.Config{
		Certificates: []tls.Certificate{own.cert}, MinVersion: tls.VersionTLS13, NextProtos: []string{"h2", "http/1.1"},
		// Each request is checked against the roster, which changes while connections last.
		ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true,
	}, nil
}

// Serve answers the protocol itself, ahead of the filters, so that renewals are
// neither logged nor crowded out. It leaves all other requests to api.
func (s *Site) Serve(api http.Handler) http.Handler {
	members := filters.NewLimiter(filters.Limits{Writes: maxEntries}).ByUser(http.HandlerFunc(s.answer))
	strangers := filters.NewLimiter(filters.Limits{Writes: 32}).BySource(http.HandlerFunc(s.answer))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil || r.TLS.ServerName != protocolHost && r.TLS.ServerName != apiHost {
			api.ServeHTTP(w, r)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		next, info := strangers, &request.Info{}
		if l := s.linkTo(keyShown(r.TLS)); l != nil {
			defer context.AfterFunc(l.open, cancel)() // a removal ends its watches too
			next, info.User = members, l.user
		}
		if r.TLS.ServerName == apiHost {
			api.ServeHTTP(w, r.WithContext(ctx))
			return
		}
		// These fail only where there is no connection.
		control, deadline := http.NewResponseController(w), time.Now().Add(2*patience)
		_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)
		next.ServeHTTP(w, r.WithContext(request.NewContext(ctx, info)))
	})
}

// Authenticate returns who sent a request on a peer's connection, where no other
// credential counts. For any other request it returns neither a user nor an error.
func (s *Site) Authenticate(r *http.Request) (*request.User, error) {
	if r.TLS == nil || r.TLS.ServerName != apiHost {
		return nil, nil
	}
	if l := s.linkTo(keyShown(r.TLS)); l != nil {
		return l.user, nil
	}
	return nil, errStranger()
}

func (s *Site) answer(w http.ResponseWriter, r *http.Request) {
	var reply *renewal
	var err error
	switch from := keyShown(r.TLS); {
	case r.Method == http.MethodPost && r.URL.Path == renewPath:
		reply, err = s.answerRenewal(r, from)
	case r.Method == http.MethodPost && r.URL.Path == joinPath:
		reply, err = s.answerApplication(r, from)
	default:
		err = refusal(http.StatusNotFound, metav1.StatusReasonNotFound, "this server, of version %s, does not know that message", s.cfg.Version)
	}
	if err != nil {
		request.Fail(w, err)
		return
	}
	w.Header()["Date"], w.Header()["Content-Type"] = nil, nil // nobody reads them
	_ = json.NewEncoder(w).Encode(reply)                      // fails only when the caller has gone
}

func (s *Site) answerRenewal(r *http.Request, from key) (*renewal, error) {
	m, err := decode[renewal](r.Body)
	if err == nil {
		err = m.check()
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if err := s.hear(r.Context(), from, m); err != nil {
		return nil, err
	}
	if l := s.linkTo(from); l != nil {
		signal(l.called)
	}
	return s.say(s.standing.Load(), m.Digest), nil
}

func (s *Site) answerApplication(r *http.Request, from key) (*renewal, error) {
	a, err := decode[application](r.Body)
	if err == nil {
		err = a.check()
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if err := s.admit(r.Context(), from, a); err != nil {
		return nil, err
	}
	return s.say(s.standing.Load(), ""), nil
}

// Send sends a request to the API of a member, as this server. Of the request's URL
// it uses the path and the query.
func (s *Site) Send(name string, r *http.Request) (*http.Response, error) {
	l, err := s.linkNamed(name)
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host, r.Host = "https", l.address.Load().String(), ""
	return l.api().RoundTrip(r)
}

func (s *Site) linkNamed(name string) (*link, error) {
	if e := s.standing.Load().Roster.named(name); e != nil {
		if l := s.linkTo(e.Key); l != nil {
			return l, nil
		}
	}
	return nil, refusal(http.StatusNotFound, metav1.StatusReasonNotFound, "this server has no peer named %.70q; kubectl get peers lists them", name)
}

// Find calls a member at an address that the operator knows. That is needed only once
// a server and all its peers have moved, so that none can reach another.
func (s *Site) Find(ctx context.Context, name, address string) error {
	at, err := parseAddress(address)
	if err != nil {
		return err
	}
	l, err := s.linkNamed(name)
	if err != nil {
		return err
	}
	if err := s.exchange(ctx, l, at); err != nil {
		return fmt.Errorf("find peer %q at %s: %w", name, at, err)
	}
	return nil
}

// API returns what the kind Peer is served from.
func (s *Site) API() *peers.Site {
	return &peers.Site{Members: s.Members, Changed: s.Changed, Remove: s.Remove, Send: s.Send}
}
