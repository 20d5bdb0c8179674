// Package changes tests change sets and their trials with the real binary, on bbolt and on etcd.
package changes
