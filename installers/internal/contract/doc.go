// Package contract holds the one suite for all that a Container offers. It runs
// the same installer inside a real server, and as a plugin of one.
package contract
