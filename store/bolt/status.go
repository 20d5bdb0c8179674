package bolt

import "time"

// Status is how a store is doing. Its strings are empty while all is well.
type Status struct {
	// Size is that of the file in bytes, and Used leaves out its free pages and its
	// reserve. Limit is Options.MaxSize.
	Size, Used, Limit int64
	// Records counts them, history aside.
	Records int
	// Full says why there is no room for writes.
	Full string
	// Astray says that writes are refused since the file is no longer at its path.
	Astray string
	// Damage is the diagnosis of a bad file.
	Damage string
	// DamagedRecords names the records that are known to be damaged, as "collection/id".
	DamagedRecords []string
	// Recovery says what Open did about a damaged file.
	Recovery string
	// Snapshot is when the last good one was taken, by the clock of that time, or zero.
	// SnapshotFailure says why a later one was not.
	Snapshot        time.Time
	SnapshotFailure string
}

// Status returns how the store is doing now. It waits for no commit.
func (s *Store) Status() Status {
	last, snapshot := s.last.Load(), s.snapshot.Load()
	var names []string
	for _, key := range s.found.keys() {
		names = append(names, key.String())
	}
	return Status{
		Size: s.size.Load(), Used: last.used, Limit: s.opts.MaxSize, Records: int(last.state.records),
		Full: text(s.full()), Astray: text(s.astray()), Damage: text(s.found.verdict()), DamagedRecords: names, Recovery: s.recovery,
		Snapshot: snapshot.taken, SnapshotFailure: text(snapshot.failure),
	}
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
