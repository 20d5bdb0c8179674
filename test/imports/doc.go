// Package imports holds the main module to its rules on who may import what.
package imports
