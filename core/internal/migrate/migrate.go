// Package migrate copies one store into another, and checks the copy.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/outrigger-project/outrigger/store"
)

const (
	// A transaction stops short of the store's limits, which leaves an engine room.
	maxOps   = store.MaxOps / 2
	maxBytes = store.MaxBytes / 2
	// reportEvery is how many records of a collection make a line of progress.
	reportEvery = 10_000
)

// Copy writes every record that source had at a version to the empty target, and
// reads them back. It fails if source has changed by then.
func Copy(ctx context.Context, target, source store.Store, at store.Version, progress io.Writer) error {
	collections, err := source.Collections(ctx)
	if err != nil {
		return err
	}
	var read tally
	for _, collection := range collections {
		q := store.Query{Range: store.Range{Collection: collection}, At: at}
		if err := copyCollection(ctx, target, source, q, &read, progress); err != nil {
			return fmt.Errorf("copy %s: %w", collection, err)
		}
	}
	if err := verify(ctx, target, &read); err != nil {
		return fmt.Errorf("verify the copy: %w", err)
	}
	switch now, err := source.Version(ctx); {
	case err != nil:
		return err
	case now != at:
		return errors.New("a server wrote to the store while it was being copied; stop every server, and migrate again")
	}
	fmt.Fprintf(progress, "Copied and verified %d records in %d collections.\n", read.records, len(collections))
	return nil
}

func copyCollection(ctx context.Context, target, source store.Store, q store.Query, read *tally, progress io.Writer) error {
	total, err := source.Count(ctx, q)
	if err != nil {
		return err
	}
	pending, done := batch{target: target}, 0
	for rec, err := range records(ctx, source, q) {
		if err != nil {
			return err
		}
		if err := pending.add(ctx, rec); err != nil {
			return err
		}
		read.add(rec)
		if done++; done%reportEvery == 0 && done < total {
			fmt.Fprintf(progress, "%s: %d of %d\n", q.Collection, done, total)
		}
	}
	if err := pending.commit(ctx); err != nil {
		return err
	}
	fmt.Fprintf(progress, "%s: %d of %d\n", q.Collection, done, total)
	return nil
}

// records fails at a damaged one, rather than leave it out unnoticed.
func records(ctx context.Context, from store.Store, q store.Query) iter.Seq2[*store.Record, error] {
	return func(yield func(*store.Record, error) bool) {
		for more := true; more; more = q.After != "" {
			page, err := from.List(ctx, q)
			if len(page.Damaged) > 0 {
				err = fmt.Errorf("%w; start the server, delete or replace that object, and migrate again", &store.DamageError{Key: page.Damaged[0]})
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, rec := range page.Records {
				if !yield(rec, nil) {
					return
				}
			}
			q.At, q.After = page.Version, page.Next
		}
	}
}

// batch gathers records into transactions.
type batch struct {
	target        store.Store
	ops           []store.Op
	weight, bytes int
}

func (b *batch) add(ctx context.Context, rec *store.Record) error {
	weight := 1 + len(rec.Indexes)
	bytes := len(rec.Schema) + len(rec.Labels) + len(rec.Fields) + len(rec.Byline) + len(rec.Body) + weight*len(rec.Key.String())
	for _, entry := range rec.Indexes {
		bytes += len(entry.Index) + len(entry.Value)
	}
	if b.weight+weight > maxOps || b.bytes+bytes > maxBytes {
		if err := b.commit(ctx); err != nil {
			return err
		}
	}
	b.ops = append(b.ops, store.Op{Action: store.Put, Key: rec.Key, If: store.Absent, Value: rec.Value})
	b.weight, b.bytes = b.weight+weight, b.bytes+bytes
	return nil
}

func (b *batch) commit(ctx context.Context) error {
	if len(b.ops) == 0 {
		return nil
	}
	_, err := b.target.Commit(ctx, b.ops)
	*b = batch{target: b.target}
	return err
}
