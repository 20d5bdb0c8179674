package core

// EtcdConfig names an etcd cluster to store objects in.
type EtcdConfig struct {
	// Servers are the URLs of its members. With none, the server uses its own file.
	Servers []string
}
