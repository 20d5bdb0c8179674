// Package examples exports nothing. Its folders hold programs to start from, and the
// tests build and run each:
//
//   - clock is the smallest plugin: one kind, validated and reconciled.
//   - netconfig is a plugin for real use, with settings, a finalizer, durable files
//     and a kind that is read from the machine.
//   - python is a plugin in another language, which speaks the protocol itself.
//   - builder is a plugin with no kind, whose tasks execute OpenShift builds.
//   - embedded is a whole program, with the server as a library.
package examples
