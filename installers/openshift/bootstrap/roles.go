package bootstrap

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/credential"
)

// loggedIn is the group of those who hold an OAuth token. It is empty while the
// plugin is off, so grants to Kubernetes' own kinds go to it and to nobody wider.
const loggedIn = credential.Group

const (
	read  = "get list watch"
	write = "create delete deletecollection patch update"

	apps          = "apps.openshift.io"
	authorization = "authorization.openshift.io"
	build         = "build.openshift.io"
	image         = "image.openshift.io"
	oauth         = "oauth.openshift.io"
	project       = "project.openshift.io"
	route         = "route.openshift.io"
	template      = "template.openshift.io"
	user          = "user.openshift.io"
)

func defaultRoles() []*rbacv1.ClusterRole {
	self := only("~", allow("get", user, "users"))
	reviews := allow("create", authorization, "subjectaccessreviews localsubjectaccessreviews")
	listProjects := allow("list watch", project, "projects")
	pull, push := allow("get", image, "imagestreams/layers"), allow("get update", image, "imagestreams/layers")
	return append(projectRoles(),
		role("basic-user", self, reviews, listProjects, allow("list", project, "projectrequests"), allow("get list", authorization, "clusterroles")),
		role("system:openshift:role-viewer", allow(read, rbacv1.GroupName, "clusterroles")),
		role("self-provisioner", allow("create", project, "projectrequests")),
		role("system:oauth-token-deleter", allow("delete", oauth, "oauthaccesstokens")),
		role("system:webhook", allow("get create", build, "buildconfigs/webhooks")),
		role("system:openshift:discovery", rbacv1.PolicyRule{
			Verbs: []string{"get"}, NonResourceURLs: []string{"/oapi", "/oapi/v1", "/osapi", "/osapi/v1beta3"},
		}),
		role("system:openshift:shared-viewer", pull, allow(read, template, "templates"),
			allow(read, image, "imagestreams imagestreamtags imagestreamimages")),
		role("system:openshift:motd-viewer", only("motd", allow("get", "", "configmaps"))),

		role("system:image-puller", pull),
		role("system:image-builder", push, allow("create", image, "imagestreammappings")),
		role("system:deployer", allow("get list watch update patch delete", "", "replicationcontrollers"),
			allow("get update", "", "replicationcontrollers/scale"), allow("create", "", "events")),
		role("system:build-executor", allow(read, build, "builds"), allow("create", build, "builds/claim builds/report")),
		role("system:router", allow(read, route, "routes"), allow("patch update", route, "routes/status"),
			allow(read, "", "endpoints services"), allow(read, "discovery.k8s.io", "endpointslices")),
		clusterReader(),

		role("system:scope:user:info", self, allow("create", "authentication.k8s.io", "selfsubjectreviews")),
		role("system:scope:user:check-access", reviews, allow("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews")),
		role("system:scope:user:list-projects", listProjects, allow("get", "", "namespaces")),
		role("system:scope:user:list-scoped-projects", listProjects),
	)
}

// projectRoles add to view, edit and admin. Routes and deployment configs ask for
// their plain rights themselves, through Resource.MinRole.
func projectRoles() []*rbacv1.ClusterRole {
	into := func(level string, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
		r := role("system:openshift:aggregate-to-"+level, rules...)
		r.Labels[rbacv1.GroupName+"/aggregate-to-"+level] = "true"
		return r
	}
	return []*rbacv1.ClusterRole{
		into("view",
			allow("get", project, "projects"),
			allow(read, template, "templates"),
			allow("create", template, "processedtemplates"),
			allow(read, image, "imagestreams imagestreams/status imagestreamtags imagestreamimages"),
			allow(read, build, "builds buildconfigs"),
			allow("get", build, "builds/log"),
			allow("get", apps, "deploymentconfigs/log")),
		into("edit",
			allow(write, template, "templates"),
			allow(write, image, "imagestreams imagestreamtags"),
			allow("create", image, "imagestreammappings"),
			allow("get update", image, "imagestreams/layers"),
			allow(write, build, "builds buildconfigs"),
			allow("create", build, "buildconfigs/instantiate buildconfigs/webhooks builds/clone"),
			// Neither is offered. Without the right, users would be told that they lack only that.
			allow("create", build, "buildconfigs/instantiatebinary"),
			allow("create", image, "imagestreamimports"),
			allow("create", route, "routes/custom-host")),
		into("admin",
			allow("delete patch update", project, "projects"),
			allow("get list create delete patch update", authorization, "roles rolebindings"),
			allow("get list", authorization, "policies policybindings"),
			allow("create", authorization, "localresourceaccessreviews")),
	}
}

// clusterReader adds to view what lies outside projects. It leaves out tokens and OAuth clients.
func clusterReader() *rbacv1.ClusterRole {
	return role("cluster-reader",
		allow(read, "", "namespaces nodes persistentvolumes"),
		allow(read, project, "projects"),
		allow(read, user, "users groups identities"),
		allow(read, image, "images"),
		allow(read, "network.openshift.io", "clusternetworks hostsubnets"),
		allow(read, "security.openshift.io", "securitycontextconstraints"))
}

func clusterBindings() []*rbacv1.ClusterRoleBinding {
	return []*rbacv1.ClusterRoleBinding{
		clusterBinding("basic-users", "basic-user", request.GroupAuthenticated),
		clusterBinding("system:oauth-token-deleters", "system:oauth-token-deleter", request.GroupAuthenticated),
		clusterBinding("system:webhooks", "system:webhook", request.GroupAuthenticated),
		clusterBinding("system:openshift:discovery", "system:openshift:discovery", request.GroupAuthenticated),
		clusterBinding("system:openshift:role-viewers", "system:openshift:role-viewer", loggedIn),
		clusterBinding("self-provisioners", "self-provisioner", loggedIn),
	}
}

func sharedBindings() []*rbacv1.RoleBinding {
	return []*rbacv1.RoleBinding{
		binding(shared, "shared-resource-viewers", "system:openshift:shared-viewer", members(request.GroupAuthenticated)),
		binding(shared, "motd-viewers", "system:openshift:motd-viewer", members(loggedIn)),
	}
}

// allow takes its verbs and resources with spaces between them.
func allow(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources)}
}

func only(name string, rule rbacv1.PolicyRule) rbacv1.PolicyRule {
	rule.ResourceNames = []string{name}
	return rule
}

func role(name string, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: named("", name), Rules: rules}
}

func members(group string) rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group}
}

func binding(namespace, name, role string, subject rbacv1.Subject) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: named(namespace, name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{subject},
	}
}

func clusterBinding(name, role, group string) *rbacv1.ClusterRoleBinding {
	return new(rbacv1.ClusterRoleBinding(*binding("", name, role, members(group))))
}
