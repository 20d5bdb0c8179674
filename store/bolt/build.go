package bolt

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/disk"
	"github.com/outrigger-project/outrigger/store/bolt/internal/pages"
)

// newSuffix names a file that is being built. A file at a store's own path is
// always a whole one.
const newSuffix = ".new"

// source is a survey or a dump.
type source interface {
	records(context.Context, Progress, pages.Visitor) error
}

type intactOnly struct{ source }

func (i intactOnly) records(ctx context.Context, progress Progress, visit pages.Visitor) error {
	return i.source.records(ctx, progress, func(key, data []byte) error {
		if !record.Intact(key, data) {
			return nil
		}
		return visit(key, data)
	})
}

// leap returns a state whose versions follow all that a store with the given past
// can have issued since. They start at random, so that two copies of one past,
// which know nothing of each other, do not share them either.
func leap(path string, past store.Version) state {
	const distance = 1 << 36
	former, _ := loadLedger(path)
	return stateAbove(max(past, former.Ceiling) + distance + rand.N[store.Version](distance)) //nolint:gosec // it is no secret
}

// build makes a durable file at path, with the records of from and the versions of
// st, and reads it back. It leaves nothing behind if it fails.
func build(ctx context.Context, path string, st state, from source, progress Progress) (err error) {
	if err := removeIfThere(path); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			os.Remove(path)
		}
	}()
	db, err := bbolt.Open(path, 0o600, buildOptions())
	if err != nil {
		return err
	}
	b := builder{db: db, state: st}
	if err := errors.Join(b.fill(ctx, from, progress), db.Close()); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := finishFile(file); err != nil {
		return err
	}
	v, err := surveyFile(file)
	if err != nil {
		return err
	}
	return v.all(ctx, nil)
}

func buildOptions() *bbolt.Options {
	return &bbolt.Options{Timeout: lockTimeout, PageSize: pageSize, NoSync: true, NoGrowSync: true}
}

// finishFile gives a new file its reserve, if the disk has that, and makes it durable.
func finishFile(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := disk.Extend(file, info.Size(), info.Size()+minReserve+minStep); atomicfile.NoSpace(err) {
		_ = file.Truncate(info.Size()) // the first commit tries again
	} else if err != nil {
		return err
	}
	return file.Sync()
}

// builder writes records in order, a few megabytes at a time.
type builder struct {
	db      *bbolt.DB
	state   state
	pending [][2][]byte
	bytes   int
}

func (b *builder) fill(ctx context.Context, from source, progress Progress) error {
	if err := b.db.Update(func(tx *bbolt.Tx) error { return initialize(tx, b.state) }); err != nil {
		return err
	}
	err := from.records(ctx, progress, func(key, data []byte) error {
		b.pending = append(b.pending, [2][]byte{bytes.Clone(key), bytes.Clone(data)})
		if b.bytes += len(key) + len(data); b.bytes < 4<<20 {
			return nil
		}
		return b.flush()
	})
	if err != nil {
		return err
	}
	return b.flush()
}

func (b *builder) flush() error {
	pending := b.pending
	b.pending, b.bytes = nil, 0
	return b.db.Update(func(tx *bbolt.Tx) error {
		records := recordsBucket.in(tx)
		records.FillPercent = 0.9
		var entries [][]byte
		var view record.View
		for _, pair := range pending {
			key, data := pair[0], pair[1]
			if err := records.Put(key, data); err != nil {
				return err
			}
			b.state.created(key)
			if view.ParseHeader(key, data) == nil { // a damaged header loses its entries
				for _, entry := range view.Indexes {
					entries = append(entries, record.IndexKey(entry, key))
				}
			}
		}
		slices.SortFunc(entries, bytes.Compare) // bbolt takes quadratic time over any other order
		for _, entry := range slices.CompactFunc(entries, bytes.Equal) {
			if err := indexBucket.in(tx).Put(entry, nil); err != nil {
				return err
			}
			b.state.entries.add(entry)
		}
		return b.state.save(tx)
	})
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
