// Package plugins tests what an operator is promised of plugins: it kills,
// freezes, corrupts and upgrades one under a real server that is under load.
package plugins
