package gateway

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/search/internal/site"
)

// A reply has room for few warnings, so only the first members that are left out
// have one each, with the reason. The others share theirs.
const (
	maxReasons      = 8
	namesPerWarning = 12
)

// route is where the inner request leads.
type route struct {
	view *site.View
	// member is set if the site is narrowed to it.
	member *site.Member
	// kind is nil unless a registry selects the resource. Then unasked holds the
	// members that may serve it without this server's knowledge.
	kind    *site.Kind
	unasked []*site.MemberError
	sources []site.Source
}

func (x *exchange) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: x.inner.Group, Version: x.inner.Version, Resource: x.inner.Resource}
}

func (x *exchange) plan(ctx context.Context) (r route, err error) {
	if r.view, err = x.Directory.Read(ctx, x.patience); err != nil {
		return r, err
	}
	if name, narrowed := x.only(); narrowed {
		if r.member, err = r.view.Narrow(name); err != nil {
			return r, err
		}
	}
	if x.inner.Resource == "" {
		return r, nil
	}
	if r.kind, r.unasked, err = r.view.Resolve(ctx, x.resource()); r.kind != nil {
		r.sources = r.view.Sources(r.kind, x.inner.Namespace)
	}
	return r, err
}

// rerouted returns a channel that is closed when the request would no longer
// lead where it did, or when ctx ends.
func (x *exchange) rerouted(ctx context.Context) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for changed := x.changed; ; {
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
			changed = x.Directory.Changed()
			now, err := x.plan(ctx)
			if err != nil || (now.kind == nil) != (x.kind == nil) || !slices.EqualFunc(now.sources, x.sources, site.Source.Same) {
				return
			}
		}
	}()
	return done
}

// admit checks a request that is to go to the members.
func (x *exchange) admit(ctx context.Context) (err error) {
	in := x.inner
	if err := x.authorize(ctx, in.Verb, in.Subresource); err != nil {
		return err
	}
	spans := in.Verb == "list" || in.Verb == "watch"
	switch {
	case !x.kind.Namespaced && in.Namespace != "":
		return refusal(http.StatusNotFound, metav1.StatusReasonNotFound, "%s have no namespace; leave it out of the path", in.Resource)
	case x.kind.Namespaced && in.Namespace == "" && !spans:
		return refusal(http.StatusNotFound, metav1.StatusReasonNotFound, "%s are in namespaces; name one in the path", in.Resource)
	case len(x.sources) == 0:
		request.Warn(ctx, x.notOffered())
	}
	if x.form, err = negotiate(x.r.Header.Get("Accept"), in.Query); err != nil && in.Subresource == "" {
		return err
	}
	return nil // a subresource need not answer in JSON
}

func (x *exchange) notOffered() string {
	text := "no ResourceRegistry offers " + x.resource().GroupResource().String()
	if x.inner.Namespace != "" {
		text += fmt.Sprintf(" in the namespace %q", x.inner.Namespace)
	}
	if x.member != nil {
		return text + fmt.Sprintf(" of member %q", x.member.Name)
	}
	return text + " of any member"
}

// authorize holds the caller to this server's rules, whichever member has the object.
func (x *exchange) authorize(ctx context.Context, verb, subresource string) error {
	in := x.inner
	right := authorizationv1.ResourceAttributes{
		Verb: verb, Group: in.Group, Version: in.Version, Resource: in.Resource, Subresource: subresource, Namespace: in.Namespace, Name: in.Name,
	}
	if in.Group == "" && in.Resource == "namespaces" && verb != "list" && verb != "watch" {
		right.Namespace = in.Name // a role in a namespace can grant rights on it
	}
	return x.Directory.Authorize(ctx, right)
}

// sortOut takes what came of asking each source. It returns those that have
// answered and those that have failed, or the first verdict on the request
// itself. A 404 is neither: that member has no such kind, or no such object.
func (x *exchange) sortOut(ctx context.Context, errs []error) (answered []int, failures []*site.MemberError, _ error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	for i, err := range errs {
		switch failure := site.AsMemberError(err); {
		case err == nil:
			answered = append(answered, i)
		case failure != nil && x.member == nil:
			failures = append(failures, failure)
		case !apierrors.IsNotFound(err):
			return nil, nil, err
		}
	}
	x.leaveOut(ctx, failures)
	return answered, failures, nil
}

// leaveOut names every member that the reply does without.
func (x *exchange) leaveOut(ctx context.Context, failures []*site.MemberError) {
	reasons := min(len(failures), maxReasons)
	for _, failure := range failures[:reasons] {
		request.Warn(ctx, "left out "+failure.Error())
	}
	for rest := range slices.Chunk(failures[reasons:], namesPerWarning) {
		request.Warn(ctx, "also left out "+namesOf(rest))
	}
}

func namesOf(failures []*site.MemberError) string {
	names := make([]string, len(failures))
	for i, failure := range failures {
		names[i] = fmt.Sprintf("%q (%s)", failure.Member, failure.State)
	}
	return strings.Join(slices.Compact(names), ", ")
}
