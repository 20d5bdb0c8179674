//go:build !linux

package main

// releaseProgram leaves the executable's pages to the system.
func releaseProgram() {}
