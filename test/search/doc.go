// Package search tests search and its proxy on real servers, with kubectl and
// client-go. With -reference, the member that a Cluster names is kube-apiserver.
package search
