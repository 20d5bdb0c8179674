package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/manifest"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// offer is a release's description, cut down to what the operator has granted.
// What is not granted is left out and reported. To refuse the release instead
// would leave its predecessor running, with the grant that was just revoked.
type offer struct {
	unprotected    []string
	admission      []admission
	authenticators []authenticator
	withheld       []string
	// functions holds the names of all that can be called.
	functions map[string]bool
}

type admission struct {
	*pb.Admission
	own, granted []schema.GroupResource
}

func (a admission) reach(beyondOwn bool) []schema.GroupResource {
	if beyondOwn {
		return slices.Concat(a.own, a.granted)
	}
	return a.own
}

type authenticator struct {
	*pb.Authenticator
	grant manifest.Authenticator
}

func newOffer(r *release) *offer {
	d, grants := r.Description, r.Manifest.Policy.Grants
	o := &offer{functions: map[string]bool{}}
	var own []schema.GroupResource
	for _, resource := range d.Resources {
		own = append(own, schema.GroupResource{Group: resource.Group, Resource: resource.Plural})
		o.addResource(resource)
	}
	for _, rt := range d.Routes {
		o.add(rt.Handler)
		if slices.Contains(grants.UnprotectedRoutes, rt.Path) {
			o.unprotected = append(o.unprotected, rt.Path)
		}
	}
	for _, job := range slices.Concat(d.ReadinessChecks, d.Tasks) {
		o.add(job.Run)
	}
	for _, observer := range d.Observers {
		o.add(observer.Changed)
	}
	for _, a := range d.Admission {
		o.addAdmission(a, own, grants.Admission)
	}
	for _, a := range d.Authenticators {
		i := slices.IndexFunc(grants.Authenticators, func(g manifest.Authenticator) bool { return g.Prefix == a.TokenPrefix })
		if i < 0 {
			o.withhold("the authenticator for the prefix %q", a.TokenPrefix)
			continue
		}
		o.add(a.Authenticate)
		o.authenticators = append(o.authenticators, authenticator{a, grants.Authenticators[i]})
	}
	return o
}

// idleGrants returns the grants that match nothing that r declares.
func (r *release) idleGrants() (idle []string) {
	d, grants := r.Description, r.Manifest.Policy.Grants
	for _, path := range grants.UnprotectedRoutes {
		if !slices.ContainsFunc(d.Routes, func(rt *pb.Route) bool { return rt.Path == path }) {
			idle = append(idle, "unprotectedRoutes: "+path)
		}
	}
	for _, grant := range grants.Authenticators {
		if !slices.ContainsFunc(d.Authenticators, func(a *pb.Authenticator) bool { return a.TokenPrefix == grant.Prefix }) {
			idle = append(idle, "authenticators: "+grant.Prefix)
		}
	}
	var reviewed []schema.GroupResource
	for _, a := range d.Admission {
		reviewed = append(reviewed, wire.Each(a.Resources, groupResource)...)
	}
	for _, grant := range grants.Admission {
		if len(overlaps(grant, reviewed)) == 0 {
			idle = append(idle, "admission: "+grant.String())
		}
	}
	return idle
}

func (o *offer) add(functions ...string) {
	for _, name := range functions {
		o.functions[name] = true
	}
}

func (o *offer) withhold(format string, args ...any) {
	o.withheld = append(o.withheld, brief(fmt.Sprintf(format, args...)))
}

func (o *offer) addResource(r *pb.Resource) {
	format := func(f *pb.Format) { o.add(f.GetNormalize(), f.GetDecodeProtobuf()) }
	storage := func(s *pb.Storage) {
		o.add(s.GetGet(), s.GetList(), s.GetWatch(), s.GetCreate(), s.GetUpdate(), s.GetDelete(), s.GetConnect())
	}
	h := r.Hooks
	o.add(h.GetDefault(), h.GetValidate(), h.GetConvert(), h.GetSelf(), h.GetReconcile(), h.GetFinalize())
	storage(r.Virtual)
	for _, v := range r.Versions {
		format(v.Format)
	}
	for _, sub := range r.Subresources {
		format(sub.Format)
		storage(sub.Storage)
	}
}

func (o *offer) addAdmission(d *pb.Admission, own, granted []schema.GroupResource) {
	a := admission{Admission: d}
	for _, wanted := range wire.Each(d.Resources, groupResource) {
		ofOwn, ofGranted := overlaps(wanted, own), overlaps(wanted, granted)
		a.own, a.granted = append(a.own, ofOwn...), append(a.granted, ofGranted...)
		if !slices.Contains(ofOwn, wanted) && !slices.Contains(ofGranted, wanted) {
			o.withhold("admission %q on %s", d.Name, wanted)
		}
	}
	if len(a.own)+len(a.granted) > 0 {
		o.add(d.Mutate, d.Validate)
		o.admission = append(o.admission, a)
	}
}

// overlaps returns what wanted has in common with each of allowed.
func overlaps(wanted schema.GroupResource, allowed []schema.GroupResource) (common []schema.GroupResource) {
	narrower := func(a, b string) (string, bool) {
		if a == "*" {
			return b, true
		}
		return a, a == b || b == "*"
	}
	for _, limit := range allowed {
		group, groupOK := narrower(wanted.Group, limit.Group)
		resource, resourceOK := narrower(wanted.Resource, limit.Resource)
		if groupOK && resourceOK {
			common = append(common, schema.GroupResource{Group: group, Resource: resource})
		}
	}
	return common
}

func (r remote) authenticator(a authenticator) installers.Authenticator {
	authenticate := func(ctx context.Context, token string) (*request.User, error) {
		if !strings.HasPrefix(token, a.TokenPrefix) || token != wire.Text(token) {
			return nil, nil
		}
		reply, err := r.call(ctx, &pb.Request{Function: a.Authenticate, Token: token}, prompt)
		if err != nil || reply.User == nil {
			return nil, r.plugin.blame(err)
		}
		user := wire.DecodeUser(reply.User)
		for _, name := range append([]string{user.Name}, user.Groups...) {
			if !a.mayName(name) {
				r.plugin.log.Warn("a token is refused, since the plugin gave it a name that is not among its systemNames", "name", name)
				return nil, nil
			}
		}
		return user, nil
	}
	return installers.Authenticator{TokenPrefix: a.TokenPrefix, Authenticate: when(a.Authenticate, authenticate)}
}

func (a authenticator) mayName(name string) bool {
	if !strings.HasPrefix(name, "system:") || name == request.GroupAuthenticated {
		return true
	}
	return slices.ContainsFunc(a.grant.SystemNames, func(granted string) bool {
		stem, wild := strings.CutSuffix(granted, "*")
		return name == granted || wild && strings.HasPrefix(name, stem)
	})
}
