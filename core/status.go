package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/internal/admin"
	"github.com/outrigger-project/outrigger/core/internal/pki"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/ownapi"
)

// PartStatus is the state of one part of a server. Its texts are for people.
type PartStatus struct {
	// Part is server, health, store, manifests, plugin, peer or certificate. Name tells
	// several of one kind apart.
	Part  string `json:"part"`
	Name  string `json:"name,omitempty"`
	State string `json:"state"`
	// Problems is empty unless something needs attention.
	Problems []string `json:"problems,omitempty"`
}

const (
	showStatus admin.Command[struct{}, []PartStatus] = "status"
	// statusTime bounds the look at each part, so that one that hangs hides no other.
	statusTime = 5 * time.Second
)

// Status returns the state of each part of the server. It writes nothing, and wakes no plugin.
func (a *Admin) Status(ctx context.Context) ([]PartStatus, error) {
	return showStatus.Call(ctx, a.dataDir, struct{}{})
}

func (s *Server) serveStatusCommand(socket *admin.Server) {
	started := time.Now()
	showStatus.Serve(socket, func(ctx context.Context, _ struct{}) ([]PartStatus, error) {
		ctx, cancel := context.WithTimeout(ctx, statusTime)
		defer cancel()
		looks := []func(context.Context) []PartStatus{
			func(context.Context) []PartStatus { return s.serverParts(started) },
			s.healthParts, s.storeParts, s.manifestParts, s.pluginParts, s.peerParts, s.certificateParts,
		}
		parts := make([][]PartStatus, len(looks))
		var looking sync.WaitGroup
		for i, look := range looks {
			looking.Go(func() { parts[i] = look(ctx) })
		}
		looking.Wait()
		return slices.Concat(parts...), nil
	})
}

func (s *Server) serverParts(started time.Time) []PartStatus {
	state := fmt.Sprintf("%s, up %s", Version().GitVersion, time.Since(started).Round(time.Second))
	if url := s.endpoint.advertisedURL(); url != "" {
		state += ", at " + url
	}
	if now := time.Now(); pki.IsDoubtful(now) { // no problem, since the server is made to live with it
		state += ", with a doubtful clock that says " + now.UTC().Format(time.DateOnly)
	}
	return []PartStatus{{Part: "server", State: state}}
}

func (s *Server) healthParts(ctx context.Context) []PartStatus {
	health := PartStatus{Part: "health", State: "live and ready"}
	var dead bool
	for _, check := range s.readiness() {
		if err := check.Ready(ctx); err != nil {
			health.State, health.Problems = "live, but not ready", append(health.Problems, check.Name+": "+err.Error())
			dead = dead || slices.ContainsFunc(s.liveness(), func(c installers.Check) bool { return c.Name == check.Name })
		}
	}
	if dead {
		health.State = "not live"
	}
	return []PartStatus{health}
}

func (s *Server) storeParts(context.Context) []PartStatus {
	if s.local == nil {
		return []PartStatus{{Part: "store", State: "in etcd at " + strings.Join(s.cfg.Etcd.Servers, ", ")}}
	}
	st := s.local.Status()
	state := fmt.Sprintf("%d records in %s, in a file of %s", st.Records, mebibytes(st.Used), mebibytes(st.Size))
	if st.Limit > 0 {
		state += " that may reach " + mebibytes(st.Limit)
	}
	snapshot := PartStatus{Part: "store", Name: "snapshot", State: "none yet"}
	switch {
	case !st.Snapshot.IsZero():
		snapshot.State = "of " + st.Snapshot.Format(time.RFC3339)
	case s.cfg.Store.SnapshotInterval < 0:
		snapshot.State = "off"
	}
	if st.SnapshotFailure != "" {
		snapshot.Problems = []string{"it could not be renewed: " + st.SnapshotFailure}
	}
	problems := slices.DeleteFunc([]string{st.Full, st.Astray, st.Damage}, func(problem string) bool { return problem == "" })
	if n := len(st.DamagedRecords); n > 0 {
		problems = append(problems, fmt.Sprintf("damaged records: %d, such as %q; delete those objects", n, st.DamagedRecords[:min(n, 5)]))
	}
	parts := []PartStatus{{Part: "store", State: state, Problems: problems}, snapshot}
	if st.Recovery != "" {
		parts = append(parts, PartStatus{Part: "store", Name: "recovery", State: st.Recovery})
	}
	return parts
}

func (s *Server) manifestParts(context.Context) []PartStatus {
	if s.manifests == nil {
		return nil
	}
	state := s.manifests.State()
	if state == nil {
		return []PartStatus{{Part: "manifests", State: "being applied"}}
	}
	return []PartStatus{{Part: "manifests", State: fmt.Sprintf("%d applied, from %s", state.Applied, s.cfg.ManifestDir), Problems: state.Problems}}
}

// member holds what status shows of a Plugin or a Peer.
type member struct {
	State     string `json:"state"`
	Version   string `json:"version"`
	LastError string `json:"lastError"`
	Restarts  int    `json:"restarts"`
	Address   string `json:"address"`
	Message   string `json:"message"`
	Self      bool   `json:"self"`
}

// memberParts describes the objects of one of the server's own kinds, such as plugin.
func (s *Server) memberParts(ctx context.Context, part string, describe func(member) PartStatus) (parts []PartStatus) {
	var list struct {
		Items []struct {
			Metadata struct {
				Name string `json:"name"`
			} `json:"metadata"`
			Status member `json:"status"`
		} `json:"items"`
	}
	switch err := s.client.Call(ctx, http.MethodGet, ownapi.Prefix+part+"s", nil, &list); {
	case apierrors.IsNotFound(err):
		return []PartStatus{{Part: part, State: "unknown, since the runtime config turns outrigger.io/v1 off"}}
	case err != nil:
		return []PartStatus{{Part: part, State: "unknown", Problems: []string{err.Error()}}}
	}
	for _, item := range list.Items {
		described := describe(item.Status)
		described.Part, described.Name = part, item.Metadata.Name
		parts = append(parts, described)
	}
	return parts
}

func (s *Server) pluginParts(ctx context.Context) []PartStatus {
	return s.memberParts(ctx, "plugin", func(m member) PartStatus {
		part := PartStatus{State: join(m.State, m.Version)}
		if m.Restarts > 0 {
			part.State = join(part.State, fmt.Sprint("restarts: ", m.Restarts))
		}
		switch {
		case m.State == "Failed" || m.State == "Restarting":
			part.Problems = []string{cmp.Or(m.LastError, "kubectl describe plugin says why")}
		case m.LastError != "": // it has got over that, or an older version serves
			part.State = join(part.State, "last error: "+m.LastError)
		}
		return part
	})
}

func (s *Server) peerParts(ctx context.Context) []PartStatus {
	return s.memberParts(ctx, "peer", func(m member) PartStatus {
		part := PartStatus{State: join(m.State, m.Address)}
		if m.Self {
			part.State = join(part.State, "this server")
		}
		if m.State == "Lost" {
			part.Problems = []string{cmp.Or(m.Message, "its lease has run out")}
		}
		return part
	})
}

func (s *Server) certificateParts(ctx context.Context) (parts []PartStatus) {
	for _, ca := range s.caStatus(ctx) {
		part := PartStatus{Part: "certificate", Name: string(ca.Name) + " CA", State: fmt.Sprintf("key %.12s, with no end", ca.Key)}
		switch {
		case ca.Problem != "":
			part.State, part.Problems = "unreadable", []string{ca.Problem}
		case ca.Key == "":
			part.State = "not needed yet"
		case ca.NextKey != "":
			part.State = fmt.Sprintf("rotating from key %.12s to %.12s", ca.Key, ca.NextKey)
		}
		parts = append(parts, part)
	}
	if cert := s.keys.Supplied(); cert != nil {
		part := PartStatus{Part: "certificate", Name: "your own", State: join(cert.Subject.String(), "until "+cert.NotAfter.Format(time.DateOnly))}
		if err := checkValidity(cert.NotBefore, cert.NotAfter, time.Now()); err != nil {
			part.Problems = []string{err.Error()}
		}
		parts = append(parts, part)
	}
	return parts
}

// checkValidity complains in the last tenth of a certificate's life, by when any tool
// that renews it should have.
func checkValidity(from, until, now time.Time) error {
	switch left := until.Sub(now); {
	case now.Before(from):
		return errors.New("it is not valid yet; check this machine's clock")
	case left < 0:
		return errors.New("it has expired; replace its files, or check this machine's clock")
	case left < min(until.Sub(from)/10, 30*24*time.Hour):
		return errors.New("it expires soon; replace its files")
	}
	return nil
}

func join(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), ", ")
}
