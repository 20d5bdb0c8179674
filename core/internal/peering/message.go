package peering

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/internal/apierr"
)

const (
	renewPath = "/v1/renew"
	joinPath  = "/v1/join"
	// maxMessage has room for a full roster.
	maxMessage = 1 << 20
)

// renewal is what two members tell each other, as request and as reply. It names no
// sender: it counts for whoever holds the connection's key.
type renewal struct {
	// Interval is the sender's own, and sets the length of its lease.
	Interval time.Duration `json:"interval"`
	Process  string        `json:"process"`
	Leaving  bool          `json:"leaving,omitempty"`
	// Digest stands for the sender's roster, which comes along only if the two differ.
	Digest string `json:"digest"`
	Roster roster `json:"roster,omitempty"`
}

func (m *renewal) check() error {
	if m.Interval <= 0 || m.Interval > MaxInterval || m.Process == "" || len(m.Process) > 64 {
		return fmt.Errorf("a renewal needs a process and an interval of at most %s", MaxInterval)
	}
	return nil
}

// application asks to join. The reply is a renewal with the roster.
type application struct {
	Token string `json:"token"`
	Name  string `json:"name"`
	Card  card   `json:"card"`
	renewal
}

// The refusals that a caller acts on.
const (
	// reasonStranger asks for the roster that shows who invited the caller.
	reasonStranger metav1.StatusReason = "UnknownPeer"
	reasonRemoved  metav1.StatusReason = "RemovedPeer"
)

func refusal(code int32, reason metav1.StatusReason, format string, args ...any) error {
	return apierr.New(code, reason, fmt.Sprintf(format, args...))
}

func errStranger() error {
	return refusal(http.StatusUnauthorized, reasonStranger, "the caller is not known as a member of this site")
}

func errRemoved() error {
	return refusal(http.StatusForbidden, reasonRemoved, "the caller has been removed from this site for good")
}

func decode[T any](body io.Reader) (*T, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxMessage+1))
	if err == nil && len(data) > maxMessage {
		err = errors.New("it is larger than 1 MiB")
	}
	message := new(T)
	if err == nil {
		err = json.Unmarshal(data, message)
	}
	if err != nil {
		return nil, fmt.Errorf("read a peer's message: %w", err)
	}
	return message, nil
}

// post sends a message of the protocol. A refusal comes back as an apierrors error.
func post[T renewal | application](ctx context.Context, via *http.Transport, to netip.AddrPort, path string, message *T) (*renewal, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+to.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Neither is sent. The second has a message repeated if an idle connection turns out to be closed.
	req.Header["User-Agent"], req.Header["Idempotency-Key"] = nil, nil
	resp, err := via.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		status, err := decode[metav1.Status](resp.Body)
		if err != nil {
			return nil, fmt.Errorf("it answers %d", resp.StatusCode)
		}
		return nil, &apierrors.StatusError{ErrStatus: *status}
	}
	reply, err := decode[renewal](resp.Body)
	if err != nil {
		return nil, err
	}
	return reply, reply.check()
}
