// Package e2e runs the real server and plugins, and tests what is Outrigger's
// own: its command line, its routes, and how it starts, stops and copes.
package e2e
