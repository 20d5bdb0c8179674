// Package security checks a whole server: that every route is guarded, that no log
// holds a secret, and that a flood from one client starves no other.
package security
