// Package routine recognizes the requests that a healthy site repeats for ever.
// They have slots of their own, and are kept out of the logs.
package routine

import (
	"strings"

	"github.com/outrigger-project/outrigger/filters/request"
)

// Probe reports whether info is a health check's.
func Probe(info *request.Info) bool { return info.Verb == "get" && ProbePath(info.Path) }

// ProbePath reports whether path asks about the server's health.
func ProbePath(path string) bool {
	root, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return root == "healthz" || root == "livez" || root == "readyz"
}

// Renewal reports whether info reads or changes one Lease, as every candidate of a
// leader election does each few seconds.
func Renewal(info *request.Info) bool {
	return info.Resource == "leases" && info.Group == "coordination.k8s.io" && info.Name != "" && info.Subresource == "" &&
		(info.Verb == "get" || info.Verb == "update" || info.Verb == "patch")
}
