package bolt

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/outrigger-project/outrigger/internal/record"
	"github.com/outrigger-project/outrigger/store"
	"github.com/outrigger-project/outrigger/store/bolt/internal/pages"
)

// Progress hears of each record that long work has dealt with. It may be nil.
type Progress func(done, total int)

func (p Progress) tell(done, total int) {
	if p != nil {
		p(done, total)
	}
}

// Report is what has been found in a store, or in a dump of one.
type Report struct {
	// Records counts them, damaged or not.
	Records int
	// Damaged lists those of them that fail their checksums.
	Damaged []store.Key
	// Remark, if set, describes damage outside the records that Open mends, by having
	// clients list again.
	Remark string
}

func (r *Report) add(key, data []byte) {
	if r.Records++; !record.Intact(key, data) {
		r.Damaged = append(r.Damaged, record.ParseKey(key))
	}
}

// survey reads one commit of a file page by page, without bbolt, and trusts nothing.
type survey struct {
	Report
	meta  pages.Meta
	state state

	file    *os.File
	tree    *pages.Tree
	buckets map[string]pages.Bucket
}

// surveyFile starts on the last commit of a file that nobody writes to.
func surveyFile(file *os.File) (*survey, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	meta, fellBack, err := pages.Newest(file, info.Size())
	if err != nil {
		return nil, diagnose(err)
	}
	readAhead(file, int64(meta.Pages)*pageSize)
	v, err := newSurvey(file, meta)
	if err == nil && fellBack {
		v.Remark = "a meta page is damaged, so the last commit may be lost"
	}
	return v, err
}

// readAhead fills the page cache with the start of a file, since cheap flash is many
// times faster in sequence than in the order of a tree.
func readAhead(file *os.File, size int64) {
	buffer := make([]byte, min(size, 128<<10))
	for at := int64(0); at < min(size, 64<<20); at += int64(len(buffer)) {
		if _, err := file.ReadAt(buffer, at); err != nil {
			return // the survey names a bad page
		}
	}
}

// newSurvey reads only as far as the format and the counters.
func newSurvey(file *os.File, meta pages.Meta) (_ *survey, err error) {
	v := &survey{meta: meta, file: file, tree: pages.Open(file, meta)}
	if v.buckets, err = v.tree.Buckets(); err != nil {
		return nil, diagnose(err)
	}
	if !v.has(metaBucket) && (!v.has(recordsBucket) || !v.has(trimmedBucket)) {
		return nil, errForeign
	}
	values := map[string]string{}
	err = v.walk(context.Background(), metaBucket, func(key, value []byte) error {
		values[string(key)] = string(value)
		return nil
	})
	switch found, ok := values[formatKey]; {
	case err != nil:
		return nil, err
	case !ok:
		return nil, damaged("it does not name its format")
	case found != format:
		return nil, fmt.Errorf("it has format %.20q and this release reads format %q; run the release that wrote it", found, format)
	}
	v.state, err = decodeState([]byte(values[stateKey]))
	return v, err
}

func diagnose(err error) error {
	if cause, ok := errors.AsType[pages.DamageError](err); ok {
		return damaged(string(cause))
	}
	if errors.Is(err, pages.ErrForeign) {
		return errForeign
	}
	return err
}

func (v *survey) has(b bucket) bool {
	_, ok := v.buckets[string(b)]
	return ok
}

func (v *survey) walk(ctx context.Context, b bucket, visit pages.Visitor) error {
	if !v.has(b) {
		return damaged("its " + string(b) + " bucket is gone")
	}
	return diagnose(v.tree.Walk(v.buckets[string(b)], func(key, value []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(key, value)
	}))
}

// all checks every page that is in use.
func (v *survey) all(ctx context.Context, progress Progress) error {
	if err := v.records(ctx, progress, discard); err != nil {
		return err
	}
	return v.rest(ctx)
}

// records visits them all, damaged ones too. Only if it succeeds were those the right keys.
func (v *survey) records(ctx context.Context, progress Progress, visit pages.Visitor) error {
	var keys digest
	err := v.walk(ctx, recordsBucket, func(key, data []byte) error {
		keys.add(key)
		v.add(key, data)
		progress.tell(v.Records, int(v.state.records))
		return visit(key, data)
	})
	if err == nil && (keys != v.state.keys || int64(v.Records) != v.state.records) {
		return damaged("the name of a record is garbled or gone")
	}
	return err
}

// rest checks what could be made again from the records.
func (v *survey) rest(ctx context.Context) error {
	const badHistory = "its history is damaged"
	var entries digest
	err := v.walk(ctx, indexBucket, func(entry, _ []byte) error {
		entries.add(entry)
		return nil
	})
	if err != nil {
		return err
	}
	if entries != v.state.entries {
		return damaged("an index entry is garbled or gone")
	}
	var changes int64
	err = v.walk(ctx, historyBucket, func(version, data []byte) error {
		if _, ok := decodeChange(version, data); ok {
			changes++
		}
		return nil
	})
	if err != nil {
		return err
	}
	if changes != v.state.changes {
		v.Remark = badHistory
	}
	err = v.walk(ctx, trimmedBucket, func(collection, mark []byte) error {
		if _, ok := decodeMark(string(collection), mark); !ok {
			v.Remark = badHistory
		}
		return nil
	})
	if err != nil {
		return err
	}
	return diagnose(v.tree.CheckFreelist())
}
