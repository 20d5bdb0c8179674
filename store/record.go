package store

// Record is a value as it was stored.
type Record struct {
	Key Key
	// Version is the change that wrote it.
	Version Version
	Value
}

// Value is a body with what readers need to know without parsing it.
type Value struct {
	Header
	Body []byte
}

// Header describes a body. The engine adds a format version and checksums.
type Header struct {
	// Schema names the form of the body, such as an API version.
	Schema string
	// Fingerprint identifies the rules under which the body was normalized.
	Fingerprint uint64
	// Splice is the offset in the body at which readers insert the record's
	// version, which is not known until the commit.
	Splice int
	// Labels and Fields are what selectors match.
	Labels, Fields Pairs
	// Byline says who wrote the body and when. The writer chooses its form, and the
	// store does not read it.
	Byline []byte
	// Indexes make the record findable by Scan.
	Indexes []IndexEntry
	// Secret has the body encrypted, by a layer that the server puts on top of its
	// engine. The header stays readable. A bare engine refuses such a record.
	Secret bool
	// KeyID, if not zero, names the key that the body is encrypted with. Above
	// that layer only Query.Match sees one; records have Secret in its place.
	KeyID uint64
}

// IndexEntry files a record under a value in an index. Neither part is empty or
// holds a NUL byte.
type IndexEntry struct {
	Index string
	Value string
}
