// Package peers tests sites and endpoint reconcilers with real servers.
package peers
