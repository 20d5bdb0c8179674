// Package conformance holds what Kubernetes clients expect of an API server.
// Its tests know a server only by a kubeconfig, and pass on Kubernetes 1.34 as
// they do on Outrigger:
//
//	go test ./conformance                     starts Outrigger
//	go test ./conformance -server=etcd        starts Outrigger on etcd
//	go test ./conformance -server=reference   starts Kubernetes from PATH
//	go test ./conformance -server=KUBECONFIG  uses a running server
//
// When the tests start Outrigger, what they ask of a CustomResourceDefinition's
// kind they also ask of a plugin's.
//
// A running server must be on this machine, to reach the tests' webhooks, and
// should be disposable: the tests leave their namespaces behind.
package conformance
