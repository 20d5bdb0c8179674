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

// Header describes a body. The engine adds a format version, a checksum and an
// encryption key id of its own.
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
	// Indexes make the record findable by Scan.
	Indexes []IndexEntry
	// Secret has the body encrypted at rest. The header stays readable.
	Secret bool
}

// IndexEntry files a record under a value in an index. Neither part is empty or
// holds a NUL byte.
type IndexEntry struct {
	Index string
	Value string
}
