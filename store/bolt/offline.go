package bolt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/outrigger-project/outrigger/internal/atomicfile"
)

// withSurvey starts on the store at path, which no server has open.
func withSurvey(path string, use func(*survey) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := lock(file); err != nil {
		return err
	}
	v, err := surveyFile(file)
	if err != nil {
		return err
	}
	return use(v)
}

// Check reads every page and record of a store that is not open. It writes nothing.
func Check(ctx context.Context, path string, progress Progress) (report Report, err error) {
	err = withSurvey(path, func(v *survey) error {
		err := v.all(ctx, progress)
		report = v.Report
		return err
	})
	return report, advise(path, err)
}

// CheckSnapshot reads the whole snapshot of the store at path, and returns when it
// was taken. If there is none, the error is fs.ErrNotExist.
func CheckSnapshot(ctx context.Context, path string) (taken time.Time, err error) {
	err = withSnapshot(path+snapshotSuffix, func(d *dumpReader) error {
		taken = d.taken()
		return d.records(ctx, nil, discard)
	})
	return taken, err
}

// Dump returns the records of a store that is not open, as Store.Dump does.
func Dump(ctx context.Context, path string, progress Progress) (spool *os.File, err error) {
	err = withSurvey(path, func(v *survey) (err error) {
		spool, err = spooled(path, func(w io.Writer) error {
			again, err := newSurvey(v.file, v.meta) // spooled may call this twice
			if err != nil {
				return err
			}
			return again.dump(ctx, w, time.Now(), progress)
		})
		return err
	})
	return spool, advise(path, err)
}

// Replacement puts a store that is built from a dump in the place of another. It has
// two steps, so that the caller can look at the new store before the old one goes.
type Replacement struct {
	// Path is the store to replace, which need not exist.
	Path string
	// Staged is where the new one lies meanwhile, on the same file system.
	Staged string
}

// Stage builds the new store. Its versions follow all that the dump's store, or the one
// at Path, can have issued.
func (r Replacement) Stage(ctx context.Context, dump io.Reader, progress Progress) (Report, error) {
	d, err := openDump(dump)
	if err != nil {
		return Report{}, err
	}
	st := leap(r.Path, d.Version)
	if err := build(ctx, r.Staged, st, d, progress); err != nil {
		return Report{}, err
	}
	return d.Report, newLedger(st).save(r.Staged)
}

// Finish moves the staged store to Path, and the one that was there, with its
// snapshot, to former. None may be open. If it is cut short, call it again.
func (r Replacement) Finish(former string) error {
	if _, err := os.Lstat(r.Staged); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, move := range [][2]string{
		{r.Path + snapshotSuffix, former + snapshotSuffix}, {r.Path, former}, {r.Staged + ledgerSuffix, r.Path + ledgerSuffix}, {r.Staged, r.Path},
	} {
		if err := atomicfile.Rename(move[0], move[1]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// CompactOptions adjusts Compact.
type CompactOptions struct {
	// DropDamaged leaves out the damaged records, which the report lists in any case.
	DropDamaged bool
	// Progress, if set, hears of each record.
	Progress Progress
}

// Compact rewrites a store that is not open from its records alone. That gives its
// free pages and its history back to the disk, and mends any damage outside records.
func Compact(ctx context.Context, path string, opts CompactOptions) (report Report, err error) {
	err = withSurvey(path, func(v *survey) error {
		// With the same versions, a watch that has seen every change can resume.
		st := state{base: v.state.base, revision: v.state.revision, floor: v.state.head()}
		if v.Remark != "" || opts.DropDamaged {
			st = leap(path, v.state.head())
		}
		var from source = v
		if opts.DropDamaged {
			from = intactOnly{v}
		}
		if err := build(ctx, path+newSuffix, st, from, opts.Progress); err != nil {
			return err
		}
		report = v.Report
		if st.base != v.state.base {
			if err := newLedger(st).save(path); err != nil {
				return err
			}
		}
		return atomicfile.Rename(path+newSuffix, path)
	})
	if atomicfile.NoSpace(err) {
		err = fmt.Errorf("%w; it takes room for a second copy of the records, and the store is as it was", err)
	}
	return report, advise(path, err)
}
