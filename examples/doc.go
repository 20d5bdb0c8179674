// Package examples holds, in its folders, programs to start from. Each has a test
// that builds and runs it.
package examples
