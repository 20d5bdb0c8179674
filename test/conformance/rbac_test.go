package conformance

import (
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// grant gives the user named like the site's namespace these rules in it, and
// returns that user's client once they are in force.
func (s site) grant(name, rules string) wire.Client {
	s.t.Helper()
	// The last rule shows when the others apply.
	s.namespaced(rbacV1, "Role").Add(name, `rules: [`+s.expand(rules)+`, {verbs: [probe], apiGroups: [""], resources: [`+name+`]}]`)
	s.namespaced(rbacV1, "RoleBinding").Add(name, `roleRef: {kind: Role, name: `+name+`}, subjects: [{kind: User, name: `+s.ns+`}]`)
	s.awaitAccess(s.ns, `verb: probe, namespace: $ns, resource: `+name, true)
	return s.As(s.ns)
}

// grantEverywhere is grant for the whole cluster.
func (s site) grantEverywhere(rules string) wire.Client {
	s.t.Helper()
	s.own(s.cluster(rbacV1, "ClusterRole"), s.ns, `rules: [`+rules+`, {verbs: [probe], apiGroups: [""], resources: [cluster]}]`)
	s.own(s.cluster(rbacV1, "ClusterRoleBinding"), s.ns, `roleRef: {kind: ClusterRole, name: $ns}, subjects: [{kind: User, name: $ns}]`)
	s.awaitAccess(s.ns, `verb: probe, resource: cluster`, true)
	return s.As(s.ns)
}

func (s site) awaitAccess(user, attributes string, allowed bool) {
	s.t.Helper()
	wire.Until(s.t, 201, `status: {allowed: `+wire.Encode(allowed)+`}`, func() wire.Reply {
		return s.cluster(authorizationV1, "SubjectAccessReview").Create("", s.expand(`spec: {user: `+user+`, resourceAttributes: {`+attributes+`}}`))
	})
}

func TestRBAC_SaysWhoCouldNotDoWhat(t *testing.T) {
	s := newSite(t)
	guest := s.As("guest")
	s.widgets().Via(guest).List("").Fails(403, "Forbidden").Shows(`details: {group: ` + widgetGroup + `, kind: widgets}`).
		Mentions(`User "guest" cannot list resource "widgets" in API group "` + widgetGroup + `" in the namespace "` + s.ns + `"`)
	s.widgets().Via(guest).Merge("a/status", "").Is(403).Mentions(`cannot patch resource "widgets/status"`)
	s.namespaces().Via(guest).Create("a", "").Is(403).Mentions(`cannot create resource "namespaces" in API group "" at the cluster scope`)
	guest.Fetch("/private").Is(403).Mentions(`User "guest" cannot get path "/private"`)
	s.gadgets("v1").Via(guest).List("").Is(403)
}

func TestRBAC_GrantsOnlyWhatARuleNames(t *testing.T) {
	s := newSite(t)
	s.widgets().Add("a", "")
	user := s.grant("some", `{verbs: [get, list, delete], apiGroups: [""], resources: [configmaps]},
		{verbs: [patch, update], apiGroups: ["*"], resources: ["*/status", leases]}`)
	r := s.configMaps().Via(user)
	r.List("").Is(200)
	r.Get("absent").Is(404)
	r.List("watch=true").Is(403)
	r.Create("a", "").Is(403)
	r.Delete("").Is(403).Mentions("deletecollection")
	s.secrets().Via(user).List("").Is(403)
	s.neighbour().configMaps().Via(user).List("").Is(403)
	s.cluster("v1", "ConfigMap").Via(user).List("").Is(403)
	s.widgets().Via(user).Merge("a/status", `status: {phase: Up}`).Is(200)
	s.widgets().Via(user).Merge("a", "").Is(403)
	s.leases().Via(user).Apply("a", "me", "").Is(403) // creating takes the right to create
	s.leases().Via(user).Put("a", "").Is(403)

	s.namespaced(rbacV1, "RoleBinding").Delete("some").Is(200)
	wire.Until(t, 403, "", func() wire.Reply { return r.List("") })
}

func TestRBAC_CanBeLimitedToNames(t *testing.T) {
	s := newSite(t)
	addAll(s.configMaps(), "mine", "theirs")
	r := s.configMaps().Via(s.grant("named", `{verbs: [get, list, watch, create], apiGroups: [""], resources: [configmaps], resourceNames: [mine, new]}`))
	r.Get("mine").Is(200)
	r.Get("theirs").Is(403)
	r.List("").Is(403)
	r.List("fieldSelector=metadata.name=mine").Lists("mine")
	r.List("fieldSelector=metadata.name!=mine").Is(403)
	r.Watch("fieldSelector=metadata.name=mine").Sees("ADDED", "mine")
	r.Create("new", "").Is(403)
}

func TestRBAC_BindsGroupsAndServiceAccountsToClusterRoles(t *testing.T) {
	s := newSite(t)
	s.namespaced(rbacV1, "RoleBinding").Add("viewers", s.expand(`roleRef: {kind: ClusterRole, name: view},
		subjects: [{kind: Group, name: viewers}, {kind: ServiceAccount, name: agent, namespace: $ns}]`))
	for _, c := range []wire.Client{s.As("someone", "viewers"), s.As("system:serviceaccount:" + s.ns + ":agent")} {
		s.configMaps().Via(c).Await("", "")
		s.namespaces().Via(c).Get(s.ns).Is(200)
		s.secrets().Via(c).List("").Is(403)
		s.configMaps().Via(c).Create("a", "").Is(403)
		s.namespaces().Via(c).Get("default").Is(403)
	}
	s.configMaps().Via(s.As("viewers")).List("").Is(403)
}

func TestRBAC_LetsNobodyGrantMoreThanTheyHold(t *testing.T) {
	s := newSite(t)
	const (
		held    = `rules: [{verbs: [get], apiGroups: [""], resources: [configmaps]}]`
		more    = `rules: [{verbs: [get], apiGroups: [""], resources: [secrets]}]`
		refusal = "attempting to grant RBAC permissions not currently held"
	)
	bind := func(role string) string {
		return `roleRef: {kind: Role, name: ` + role + `}, subjects: [{kind: User, name: friend}]`
	}
	s.namespaced(rbacV1, "Role").Add("powerful", more)
	user := s.grant("delegate", `{verbs: [get], apiGroups: [""], resources: [configmaps]},
		{verbs: [create, update, patch], apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings]}`)
	roles, bindings := s.namespaced(rbacV1, "Role").Via(user), s.namespaced(rbacV1, "RoleBinding").Via(user)

	roles.Add("modest", held)
	bindings.Add("modest", bind("modest"))
	roles.Create("greedy", more).Fails(403, "Forbidden").Mentions(refusal)
	roles.Create("greedy", `rules: [{verbs: ["*"], apiGroups: [""], resources: [configmaps]}]`).Is(403)
	roles.Merge("modest", more).Is(403).Mentions(refusal)
	roles.Apply("greedy", "me", more).Is(403).Mentions(refusal)
	bindings.Create("powerful", bind("powerful")).Is(403).Mentions(refusal)
	bindings.Create("future", bind("future")).Fails(404, "NotFound")

	s.grant("binder", `{verbs: [bind], apiGroups: [rbac.authorization.k8s.io], resources: [roles], resourceNames: [powerful]}`)
	bindings.Add("powerful", bind("powerful"))
	roles.Create("greedy", more).Is(403)
	s.grant("escalator", `{verbs: [escalate], apiGroups: [rbac.authorization.k8s.io], resources: [roles]}`)
	roles.Add("greedy", more)
}

func TestRBAC_LetsOnlyTheAllPowerfulAggregate(t *testing.T) {
	s := newSite(t)
	user := s.grantEverywhere(`{verbs: [create], apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles]}`)
	s.cluster(rbacV1, "ClusterRole").Via(user).With("dryRun=All").
		Create(s.ns+"-all", `aggregationRule: {clusterRoleSelectors: [{matchLabels: {k: v}}]}`).Fails(403, "Forbidden")
}

func TestClusterRole_AggregatesLabelledRoles(t *testing.T) {
	s := newSite(t)
	roles := s.cluster(rbacV1, "ClusterRole")
	part := func(resource string) string {
		return `metadata: {labels: {part-of: $ns}}, rules: [{verbs: [get], apiGroups: [$group], resources: [` + resource + `]}]`
	}
	s.own(roles, s.ns+"-a", part("apples"))
	s.own(roles, s.ns, `aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $ns}}]}`)
	s.own(roles, s.ns+"-b", part("pears"))
	roles.Await(s.ns, `rules: [{resources: [apples]}, {resources: [pears]}]`)
	roles.Delete(s.ns + "-a").Is(200)
	roles.Await(s.ns, `rules: [{resources: [pears]}]`)
	roles.Merge(s.ns+"-b", `rules: [{verbs: [get], apiGroups: [""], resources: [plums]}]`).Is(200)
	roles.Await(s.ns, `rules: [{resources: [plums]}]`)
}

func TestClusterRole_ViewFlowsIntoEditAndAdmin(t *testing.T) {
	s := newSite(t)
	s.namespaced(rbacV1, "RoleBinding").Add("admin", `roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: ann}]`)
	s.own(s.cluster(rbacV1, "ClusterRole"), s.ns, `metadata: {labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}},
		rules: [{verbs: [get], apiGroups: [$group], resources: [apples]}]`)
	s.awaitAccess("ann", `verb: get, namespace: $ns, group: $group, resource: apples`, true)
}
