// Package faults puts the real binary through crashes, power cuts, and full and slow
// disks. It mounts file systems, so it needs Linux and root.
package faults
