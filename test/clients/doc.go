// Package clients drives the server with programs that Go cannot build. Each
// must be installed, as .ci/run does: a missing one fails its tests.
package clients
