package kit

import (
	"slices"
	"strings"
)

// Resources returns the plurals that oc knows in each group, by the group's first label.
func Resources() map[string][]string {
	return map[string][]string{
		"apps": strings.Fields("deploymentconfigs deploymentconfigrollbacks generatedeploymentconfigs"),
		"authorization": strings.Fields(`subjectaccessreviews localsubjectaccessreviews resourceaccessreviews localresourceaccessreviews
			roles rolebindings clusterroles clusterrolebindings policies policybindings clusterpolicies clusterpolicybindings`),
		"build":    strings.Fields("builds buildconfigs"),
		"image":    strings.Fields("images imagestreams imagestreammappings imagestreamtags imagestreamimages"),
		"network":  strings.Fields("clusternetworks hostsubnets"),
		"oauth":    strings.Fields("oauthaccesstokens oauthauthorizetokens oauthclients oauthclientauthorizations"),
		"project":  strings.Fields("projects projectrequests"),
		"route":    strings.Fields("routes"),
		"security": strings.Fields("securitycontextconstraints"),
		"template": strings.Fields("templates processedtemplates"),
		"user":     strings.Fields("users identities useridentitymappings groups"),
	}
}

// GroupOf returns the API group of an OpenShift resource, or "" for any other.
func GroupOf(plural string) string {
	for label, plurals := range Resources() {
		if slices.Contains(plurals, plural) {
			return Group(label)
		}
	}
	return ""
}
