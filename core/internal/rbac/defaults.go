package rbac

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/ownapi"
)

// aggregateTo, with a role's name after it, is the label that adds rules to it.
const aggregateTo = rbacv1.GroupName + "/aggregate-to-"

// defaultRoles are Kubernetes' own, cut down to the kinds that are built in, and
// those for the kinds of outrigger.io.
func defaultRoles() []*rbacv1.ClusterRole {
	var (
		create = []string{"create"}
		read   = readVerbs()
		write  = writeVerbs()
		manage = slices.Sorted(slices.Values(slices.Concat(read, write)))
	)
	defaults := []*rbacv1.ClusterRole{
		plainRole("cluster-admin", "", Everything()...),
		plainRole("system:public-info-viewer", "",
			getPaths("/healthz", "/healthz/*", "/livez", "/livez/*", "/readyz", "/readyz/*", "/version", "/version/")),
		plainRole("system:discovery", "",
			getPaths("/api", "/api/*", "/apis", "/apis/*", "/healthz", "/livez", "/openapi", "/openapi/*", "/readyz", "/version", "/version/")),
		plainRole("system:basic-user", "",
			allow(create, "authorization.k8s.io", "selfsubjectaccessreviews", "selfsubjectrulesreviews"),
			allow(create, "authentication.k8s.io", "selfsubjectreviews")),
		plainRole("system:auth-delegator", "",
			allow(create, "authentication.k8s.io", "tokenreviews"),
			allow(create, "authorization.k8s.io", "subjectaccessreviews")),
		plainRole("system:monitoring", "", getPaths("/healthz", "/healthz/*", "/livez", "/livez/*", "/metrics", "/readyz", "/readyz/*")),
		plainRole("system:peer-viewer", "", allow(read, ownapi.Group, "peers")),
		// A set can do nothing that its operations could not, and shows itself only to its author.
		plainRole("system:change-author", "",
			allow([]string{"create", "delete", "get", "list", "watch"}, ownapi.Group, "changesets"),
			allow(create, ownapi.Group, "changesets/confirm", "changesets/revert")),

		plainRole("system:aggregate-to-view", "view",
			allow(read, "", "configmaps", "endpoints", "events", "namespaces", "namespaces/status",
				"resourcequotas", "resourcequotas/status", "serviceaccounts", "services", "services/status"),
			allow(read, "", "limitranges"), // of the optional workloads, the two that edit may not write
			allow(read, "apps", "controllerrevisions"),
			allow(read, "discovery.k8s.io", "endpointslices"),
			allow(read, "events.k8s.io", "events")),
		plainRole("system:aggregate-to-edit", "edit",
			allow(read, "", "secrets"),
			allow(write, "", "configmaps", "events", "secrets", "serviceaccounts", "services"),
			allow([]string{"impersonate"}, "", "serviceaccounts"),
			allow(create, "", "serviceaccounts/token"),
			allow(manage, "coordination.k8s.io", "leases"),
			allow(write, "events.k8s.io", "events")),
		plainRole("system:aggregate-to-admin", "admin",
			allow(create, "authorization.k8s.io", "localsubjectaccessreviews"),
			allow(manage, rbacv1.GroupName, roleBindings, roles)),
		aggregatedRole("view", "edit"),
		aggregatedRole("edit", "admin"),
		aggregatedRole("admin", ""),
	}

	// With their rules filled in, the aggregated roles work before any controller runs.
	known := map[string]role{}
	for _, d := range defaults {
		r := role{Rules: d.Rules, AggregationRule: d.AggregationRule}
		r.Metadata.Labels = d.Labels
		known[d.Name] = r
	}
	for _, d := range defaults {
		if d.AggregationRule != nil {
			d.Rules = gather(known, d.Name, d.AggregationRule)
		}
	}
	return defaults
}

func defaultBindings() []*rbacv1.ClusterRoleBinding {
	return []*rbacv1.ClusterRoleBinding{
		bindGroups("cluster-admin", request.GroupMasters),
		bindGroups("system:public-info-viewer", request.GroupAuthenticated, request.GroupUnauthenticated),
		bindGroups("system:discovery", request.GroupAuthenticated),
		bindGroups("system:basic-user", request.GroupAuthenticated),
		bindGroups("system:change-author", request.GroupAuthenticated),
		bindGroups("system:monitoring", "system:monitoring"),
		bindGroups("system:peer-viewer", "system:plugins"),
	}
}

func readVerbs() []string { return []string{"get", "list", "watch"} }

func writeVerbs() []string {
	return []string{"create", "delete", "deletecollection", "patch", "update"}
}

func allow(verbs []string, group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{group}, Resources: resources}
}

func getPaths(paths ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: paths}
}

// plainRole returns a role that is aggregated into partOf, if that is set.
func plainRole(name, partOf string, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
	r := &rbacv1.ClusterRole{TypeMeta: typeMeta("ClusterRole"), ObjectMeta: defaultMeta(name), Rules: rules}
	if partOf != "" {
		r.Labels[aggregateTo+partOf] = "true"
	}
	return r
}

func aggregatedRole(name, partOf string) *rbacv1.ClusterRole {
	r := plainRole(name, partOf)
	r.AggregationRule = &rbacv1.AggregationRule{
		ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{aggregateTo + name: "true"}}},
	}
	return r
}

func bindGroups(role string, groups ...string) *rbacv1.ClusterRoleBinding {
	b := &rbacv1.ClusterRoleBinding{
		TypeMeta:   typeMeta("ClusterRoleBinding"),
		ObjectMeta: defaultMeta(role),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
	}
	for _, group := range groups {
		b.Subjects = append(b.Subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group})
	}
	return b
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

func defaultMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        name,
		Labels:      map[string]string{"kubernetes.io/bootstrapping": "rbac-defaults"},
		Annotations: map[string]string{rbacv1.AutoUpdateAnnotationKey: "true"},
	}
}
