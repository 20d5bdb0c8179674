// Package replicas runs real servers on a real etcd, and tests that they act as
// one, also while servers die and links are cut.
package replicas
