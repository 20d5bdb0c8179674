package plugins

import (
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

func TestGrants_DecideWhoSeesCredentials(t *testing.T) {
	t.Parallel()
	s := newSite(t, "grants: {unprotectedRoutes: [/probe-login], authenticators: [{prefix: probe_}]}")
	ann := wire.WithToken(t, s.Config, "probe_ann")
	ann.Fetch("/probe/").Fails(403, "Forbidden").Mentions("ann")
	wire.WithToken(t, s.Config, "probe_ann,system:masters").Fetch("/probe/").Is(401)
	wire.WithToken(t, s.Config, "").Fetch("/probe/").Is(403)
	wire.WithToken(t, s.Config, "anything").Fetch("/probe-login").Has("header: {Authorization: [Bearer anything]}")

	const rbac = "rbac.authorization.k8s.io"
	s.admin.Resource(rbac+"/v1", "ClusterRole", "clusterroles", "").Add("probing", `rules: [{verbs: [get], nonResourceURLs: ["/probe/*"]}]`)
	s.admin.Resource(rbac+"/v1", "ClusterRoleBinding", "clusterrolebindings", "").
		Add("probing", "roleRef: {kind: ClusterRole, name: probing}, subjects: [{kind: User, name: ann}]")
	reply := wire.Until(t, 200, "", func() wire.Reply { return ann.Fetch("/probe/") })
	reply.HasHeader("Content-Security-Policy", "sandbox").HasHeader("X-Content-Type-Options", "nosniff").Warns("described by 1")
	if seen := reply.Value("header.Authorization"); seen != nil {
		t.Errorf("a protected route saw %v", seen)
	}

	ann.Fetch("/probe/as-self?arg=" + s.widgets.Path).Is(200)
	ann.Fetch("/probe/as-self?arg=" + s.configMaps.Path).Is(418).Mentions("system:plugin:probe")
	ann.Fetch("/probe/as-caller?arg=" + s.widgets.Path).Is(418).Mentions("ann")
	s.admin.Fetch("/probe/as-caller?arg=" + s.configMaps.Path).Is(200)
	ann.Fetch("/probe/as-earlier-caller?arg=" + s.configMaps.Path).Is(418).Mentions("no caller to act as")
}
