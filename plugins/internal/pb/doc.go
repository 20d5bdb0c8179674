// Package pb is the Go code generated from plugins/protocol.
package pb

//go:generate sh generate.sh
