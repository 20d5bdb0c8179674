// Package ownapi names the API group of the server's own kinds, such as Plugin and ChangeSet.
package ownapi

// The group, and the one version that it has.
const (
	Group      = "outrigger.io"
	Version    = "v1"
	APIVersion = Group + "/" + Version
	// Prefix starts the path of each of its resources.
	Prefix = "/apis/" + APIVersion + "/"
)
