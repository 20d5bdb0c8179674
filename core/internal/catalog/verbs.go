package catalog

import "github.com/outrigger-project/outrigger/installers"

// Verbs returns what clients can do with the resource, in order.
func (r *Resource) Verbs() []string {
	switch {
	case r.Virtual != nil:
		return storageVerbs(r.Virtual)
	case r.Conventions.NoDeleteCollection:
		return []string{"create", "delete", "get", "list", "patch", "update", "watch"}
	}
	return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
}

// Verbs returns what clients can do with the subresource, in order.
func (s *Subresource) Verbs() []string { return storageVerbs(&s.Storage) }

// PartVerbs returns the verbs of the status and scale subresources.
func PartVerbs() []string { return []string{"get", "patch", "update"} }

func storageVerbs(s *installers.Storage) []string {
	var verbs []string
	add := func(verb string, served bool) {
		if served {
			verbs = append(verbs, verb)
		}
	}
	add("create", s.Create != nil || s.Connect != nil)
	add("delete", s.Delete != nil)
	add("get", s.Get != nil || s.Connect != nil)
	add("list", s.List != nil)
	add("patch", s.Get != nil && s.Update != nil)
	add("update", s.Update != nil)
	add("watch", s.Watch != nil)
	return verbs
}
