// Package contract holds the one suite for all that a Container offers. It runs
// the same installer inside a real server, and as a plugin of one. That installer
// also shows what core promises to a program that embeds it.
package contract
