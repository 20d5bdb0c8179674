// Package imports holds the main module to its rules on who may import what, and to
// its list of dependencies.
package imports
