package ownership

import "maps"

// set is a set of fields in the FieldsV1 format, as seen from one field: a map from
// the keys of its children to their sets. The field is itself a member if the map
// is empty or has the key self. Nil is the empty set.
//
// The operations change no argument, and their results may share parts of them.
type set = map[string]any

const self = "."

// newSet makes a set of children, which it takes over.
func newSet(member bool, children set) set {
	delete(children, self)
	switch {
	case len(children) == 0 && member:
		return set{}
	case len(children) == 0:
		return nil
	case member:
		children[self] = set{}
	}
	return children
}

// with adds to children, which may be nil, unless there is nothing to add.
func with(children set, key string, below set) set {
	if below == nil {
		return children
	}
	if children == nil {
		children = set{}
	}
	children[key] = below
	return children
}

func child(s set, key string) set {
	below, _ := s[key].(set)
	return below
}

func isMember(s set) bool { return s != nil && (len(s) == 0 || s[self] != nil) }

func union(a, b set) set {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	children := maps.Clone(a)
	for key := range b {
		children[key] = union(child(a, key), child(b, key))
	}
	return newSet(isMember(a) || isMember(b), children)
}

func minus(a, b set) set {
	if a == nil || b == nil {
		return a
	}
	var children set
	for key := range a {
		children = with(children, key, minus(child(a, key), child(b, key)))
	}
	return newSet(isMember(a) && !isMember(b), children)
}

// overlap reports whether two sets have a member in common.
func overlap(a, b set) bool {
	if a == nil || b == nil {
		return false
	}
	for key := range b {
		if overlap(child(a, key), child(b, key)) {
			return true
		}
	}
	return isMember(a) && isMember(b)
}
