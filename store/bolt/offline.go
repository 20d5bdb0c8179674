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
// Damage that Open would mend, by having clients list again, is in remark.
func Check(ctx context.Context, path string, progress Progress) (report Report, remark string, err error) {
	err = withSurvey(path, func(v *survey) error {
		err := v.all(ctx, progress)
		report, remark = v.Report, v.doubt
		return err
	})
	return report, remark, err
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
	return spool, err
}

// Load builds a store from a dump, in the folder of stage. It is meant to replace the
// one at path, which need not exist: its versions follow all that either can have
// issued. Replace then puts it there.
func Load(ctx context.Context, stage, path string, dump io.Reader, progress Progress) (Report, error) {
	d, err := openDump(dump)
	if err != nil {
		return Report{}, err
	}
	st := leap(path, d.Version)
	if err := build(ctx, stage, st, d, progress); err != nil {
		return Report{}, err
	}
	return d.Report, newLedger(st).save(stage)
}

// Replace moves the store at stage to path, and the one that was there, with its
// snapshot, to former. None may be open. If it is cut short, call it again.
func Replace(stage, path, former string) error {
	if _, err := os.Lstat(stage); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, move := range [][2]string{
		{path + snapshotSuffix, former + snapshotSuffix}, {path, former}, {stage + ledgerSuffix, path + ledgerSuffix}, {stage, path},
	} {
		if err := atomicfile.Rename(move[0], move[1]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Compact rewrites a store that is not open from its records alone. That gives its
// free pages and its history back to the disk, and mends any damage outside records.
// With dropDamaged it leaves out the damaged ones, which the report lists in any case.
func Compact(ctx context.Context, path string, dropDamaged bool, progress Progress) (report Report, err error) {
	err = withSurvey(path, func(v *survey) error {
		// With the same versions, a watch that has seen every change can resume.
		st := state{base: v.state.base, revision: v.state.revision, floor: v.state.head()}
		if v.doubt != "" || dropDamaged {
			st = leap(path, v.state.head())
		}
		var from source = v
		if dropDamaged {
			from = intactOnly{v}
		}
		if err := build(ctx, path+newSuffix, st, from, progress); err != nil {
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
	return report, err
}
