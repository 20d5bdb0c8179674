package core

// ReplicasWith counts the replicas that s has seen to have one key of a CA, and lack another.
func (s *Server) ReplicasWith(ca CA, had, lacked string) (int, error) {
	return s.agreement.Lacking(string(ca), had, lacked)
}
