package site

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// maxAtOnce is how many members one request waits for at a time.
	maxAtOnce = 64
	// maxRefusal bounds what is read of a member's error, and maxDetail what is
	// quoted of a failure.
	maxRefusal = 256 << 10
	maxDetail  = 512
	// versionPath is one that every API server has.
	versionPath = "/version"
)

// Type says how a member is reached.
type Type string

// The types of member.
const (
	Local   Type = "Local"
	Peer    Type = "Peer"
	Cluster Type = "Cluster"
)

// Member is one store of objects.
type Member struct {
	Name string
	Type Type

	// aliases are the names of the replicas that serve it.
	aliases []string
	labels  map[string]string
	// address changes whenever the name may have come to mean another store.
	address string
	// absence is set if it is known that asking would be in vain.
	absence *MemberError
	send    func(*http.Request) (*http.Response, error)
}

func (m *Member) answersTo(name string) bool {
	return name == m.Name || slices.Contains(m.aliases, name)
}

// Call is a request to a member. It has no room for a credential.
type Call struct {
	// Method is GET by default, and Accept is JSON.
	Method, Path                   string
	Query                          url.Values
	Accept, ContentType, UserAgent string
	Body                           []byte
}

// Do returns a successful reply. Its error is a *MemberError if the member is at
// fault, and else the member's verdict on the request, such as a 404.
func (m *Member) Do(ctx context.Context, call Call) (*http.Response, error) {
	if m.absence != nil {
		return nil, m.absence
	}
	target := url.URL{Path: call.Path, RawQuery: call.Query.Encode()}
	req, err := http.NewRequestWithContext(ctx, call.Method, target.String(), bytes.NewReader(call.Body))
	if err != nil {
		return nil, fmt.Errorf("build request to member %q: %w", m.Name, err)
	}
	req.Header.Set("Accept", cmp.Or(call.Accept, "application/json"))
	req.Header.Set("User-Agent", cmp.Or(call.UserAgent, "outrigger-search"))
	if call.ContentType != "" {
		req.Header.Set("Content-Type", call.ContentType)
	}
	resp, err := m.send(req)
	if err != nil {
		return nil, m.Failed(ctx, err)
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		if ctx.Err() != nil { // then it is the way to a peer that has given up, not the peer
			return nil, m.Failed(ctx, ctx.Err())
		}
		return nil, m.refusal(ctx, call, resp)
	}
	return resp, nil
}

// Failed blames the member for err, or for having let ctx end.
func (m *Member) Failed(ctx context.Context, err error) *MemberError {
	return m.failure(Unavailable, cmp.Or(context.Cause(ctx), err).Error())
}

func (m *Member) failure(state State, detail string) *MemberError {
	return &MemberError{Member: m.Name, State: state, Detail: strings.ToValidUTF8(detail[:min(len(detail), maxDetail)], "")}
}

func (m *Member) refusal(ctx context.Context, call Call, resp *http.Response) error {
	var status metav1.Status
	if json.NewDecoder(io.LimitReader(resp.Body, maxRefusal)).Decode(&status) == nil && status.Kind == "Status" {
		status.Code = int32(resp.StatusCode)
		return m.Verdict(status)
	}
	// Other text is not quoted: the endpoint may be no API server at all.
	status = metav1.Status{Code: int32(resp.StatusCode), Message: fmt.Sprintf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))}
	switch {
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden:
	case resp.StatusCode != http.StatusNotFound:
		return m.failure(Unavailable, status.Message)
	case call.Path == versionPath:
		return m.failure(Unavailable, "it is not a Kubernetes API server; check spec.apiEndpoint")
	default: // Kubernetes says this of a kind that it lacks, and so does a wrong URL
		resp, err := m.Do(ctx, Call{Path: versionPath})
		if err != nil {
			return m.Blame(err)
		}
		_ = resp.Body.Close()
		status.Reason = metav1.StatusReasonNotFound
	}
	return m.Verdict(status)
}

// Blame makes a MemberError of any error, for a request that cannot be at fault.
func (m *Member) Blame(err error) *MemberError {
	if failure := AsMemberError(err); failure != nil {
		return failure
	}
	return m.failure(Unavailable, strings.TrimPrefix(err.Error(), m.verdictPrefix()))
}

func (m *Member) verdictPrefix() string { return fmt.Sprintf("member %q: ", m.Name) }

// Verdict sorts an error that the member has reported, as Do does.
func (m *Member) Verdict(status metav1.Status) error {
	verdict := &apierrors.StatusError{ErrStatus: status}
	switch code := status.Code; {
	case code == http.StatusForbidden:
		return m.failure(Refused, status.Message)
	case code == http.StatusUnauthorized:
		return m.failure(Refused, "it does not accept this server's credentials")
	case apierrors.HasStatusCause(verdict, metav1.CauseTypeResourceVersionTooLarge):
	case code/100 != 4, code == http.StatusNotAcceptable, code == http.StatusTooManyRequests:
		return m.failure(Unavailable, status.Message)
	}
	verdict.ErrStatus.Message = m.verdictPrefix() + status.Message
	verdict.ErrStatus.ListMeta = metav1.ListMeta{} // its continue token would be of no use here
	return verdict
}

// State says whether a member can be used.
type State string

// The states.
const (
	Ready       State = "Ready"
	Unavailable State = "Unavailable"
	Refused     State = "Refused"
	Lost        State = "Lost"
	Left        State = "Left"
	Unknown     State = "Unknown"
)

// MemberError says why a member cannot be used.
type MemberError struct {
	Member string
	State  State
	Detail string
}

// AsMemberError returns the MemberError in err, or nil.
func AsMemberError(err error) *MemberError {
	failure, _ := errors.AsType[*MemberError](err)
	return failure
}

func (f *MemberError) Error() string {
	return fmt.Sprintf("member %q (%s): %s", f.Member, f.State, f.Detail)
}

// Status is the answer to a request that cannot do without the member. It is
// never a 401, which a client would take for a fault of its own credentials.
func (f *MemberError) Status() metav1.Status {
	if f.State == Refused {
		return metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: f.Error()}
	}
	return apierrors.NewServiceUnavailable(f.Error()).Status()
}

// Silence is the cause of a context that ended because a member took too long.
func Silence(patience time.Duration) error { return fmt.Errorf("no answer within %v", patience) }

// Each calls ask for every index below n, side by side and each within patience,
// and returns their errors in order.
func Each(ctx context.Context, patience time.Duration, n int, ask func(ctx context.Context, i int) error) []error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(maxAtOnce)
	for i := range n {
		group.Go(func() error {
			ctx, cancel := context.WithTimeoutCause(ctx, patience, Silence(patience))
			defer cancel()
			errs[i] = ask(ctx, i)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return errs
}
