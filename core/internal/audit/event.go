package audit

import (
	"cmp"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"
	"unicode"

	authnv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/outrigger-project/outrigger/core/internal/loopback"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
)

const (
	decisionKey = "authorization.k8s.io/decision"
	viaKey      = "audit.outrigger.io/via"
	setKey      = "audit.outrigger.io/change-set"
	requestKey  = "audit.outrigger.io/request"
	lostPrefix  = "audit.outrigger.io/lost-"

	// These bound an event, whatever its request holds.
	maxURIBytes  = 1024
	maxTextBytes = 320
	maxGroups    = 64
)

func newEvent(id types.UID, stage auditv1.Stage, received time.Time) *auditv1.Event {
	return &auditv1.Event{
		TypeMeta: metav1.TypeMeta{APIVersion: "audit.k8s.io/v1", Kind: "Event"},
		Level:    auditv1.LevelMetadata, AuditID: id, Stage: stage,
		RequestReceivedTimestamp: metav1.NewMicroTime(received), StageTimestamp: metav1.NowMicro(),
		Annotations: map[string]string{},
	}
}

func (e *entry) event(stage auditv1.Stage, code int) *auditv1.Event {
	info, event := e.info, newEvent(types.UID(e.info.ID), stage, e.received)
	uri := *e.r.URL
	uri.Path = info.Path // without a credential
	event.RequestURI = clip(uri.EscapedPath(), maxURIBytes)
	if e.dryRun {
		event.RequestURI += "?dryRun=All"
	}
	event.Verb, event.UserAgent = text(info.Verb), text(e.r.UserAgent())
	if user := signedIn(info); user != nil {
		event.User = *userInfo(user)
	}
	if info.Impersonator != nil {
		event.ImpersonatedUser = userInfo(info.User)
	}
	if source, err := netip.ParseAddrPort(e.r.RemoteAddr); err == nil {
		event.SourceIPs = []string{source.Addr().WithZone("").String()}
	}
	if call := loopback.From(e.r.Context()); call != nil && call.Sender != call.User {
		event.Annotations[viaKey] = call.Sender.Name
	}
	if e.changeSet != "" {
		event.Annotations[setKey], event.Annotations[requestKey] = text(e.changeSet), request.From(e.r.Context()).ID
	}
	if info.Resource != "" {
		event.ObjectRef = &auditv1.ObjectReference{
			APIGroup: text(info.Group), APIVersion: text(info.Version), Resource: text(info.Resource), Subresource: text(info.Subresource),
			Namespace: text(info.AuthorizedIn), Name: text(cmp.Or(info.Name, e.name)),
		}
	}
	if stage == auditv1.StageRequestReceived {
		event.StageTimestamp = event.RequestReceivedTimestamp
		return event
	}

	event.ResponseStatus = &metav1.Status{Code: int32(code)} //nolint:gosec // it has three digits
	if code >= http.StatusBadRequest {
		event.ResponseStatus.Status = metav1.StatusFailure
	}
	if e.admitted {
		event.Annotations[decisionKey] = "allow"
	} else if code == http.StatusForbidden && info.User != nil {
		event.Annotations[decisionKey] = "forbid"
	}
	return event
}

// gapEvent stands in for the events that are missing since a time.
func gapEvent(since time.Time, lost Losses) *auditv1.Event {
	event := newEvent(uuid.NewUUID(), auditv1.StageResponseComplete, since)
	event.Verb = "lost"
	for cause, count := range lost {
		if count > 0 {
			event.Annotations[lostPrefix+Cause(cause).String()] = strconv.FormatUint(count, 10)
		}
	}
	return event
}

func userInfo(user *request.User) *authnv1.UserInfo {
	info := &authnv1.UserInfo{Username: text(user.Name), UID: text(user.UID)}
	for _, group := range user.Groups[:min(len(user.Groups), maxGroups)] {
		info.Groups = append(info.Groups, text(group))
	}
	if len(user.Groups) > maxGroups {
		info.Groups = append(info.Groups, "...")
	}
	if ids := user.Extra[identity.CredentialID]; len(ids) > 0 { // other extras might hold a credential itself
		info.Extra = map[string]authnv1.ExtraValue{identity.CredentialID: {text(ids[0])}}
	}
	return info
}

// text replaces what JSON leaves as it is, and a terminal or a reader of lines would obey.
func text(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, clip(s, maxTextBytes))
}

func clip(s string, size int) string {
	if len(s) <= size {
		return s
	}
	return s[:size] + "..."
}
