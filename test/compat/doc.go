// Package compat holds a change to the two promises of docs/stability.md: programs that were
// written against a release keep working, and the data that a release has stored opens whole.
// It also holds the documentation to the real commands and flags.
package compat
