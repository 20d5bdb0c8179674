package gateway

import (
	"bufio"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// holdBytes is how much of a list is held back. Until then, it can become an error.
const holdBytes = 128 << 10

// listWriter streams one list out of many.
type listWriter struct {
	out                *bufio.Writer
	form               form
	itemType, listType metav1.TypeMeta
	// columns are those of the first member that has a row.
	columns columns
	count   int64
}

func (x *exchange) newListWriter() *listWriter {
	return &listWriter{out: bufio.NewWriterSize(x, holdBytes), form: x.form, itemType: x.form.objectType(x.kind), listType: x.form.listType(x.kind)}
}

// add fails only when the client has gone.
func (w *listWriter) add(e entry, member string) error {
	if w.count++; w.count == 1 {
		w.start(e.columns)
	} else {
		_ = w.out.WriteByte(',') // a bufio.Writer keeps its error
	}
	if w.form.as == asTable {
		_, err := w.out.Write(encode(w.columns.adopt(e.row, e.columns, member)))
		return err
	}
	// Some servers leave the type out of their items, and others do not.
	e.object.fields["apiVersion"], e.object.fields["kind"] = encode(w.itemType.APIVersion), encode(w.itemType.Kind)
	_, err := w.out.Write(e.object.markedBy(member))
	return err
}

func (w *listWriter) start(first columns) {
	w.columns = first
	fmt.Fprintf(w.out, `{"apiVersion":%s,"kind":%s,`, encode(w.listType.APIVersion), encode(w.listType.Kind))
	if w.form.as == asTable {
		fmt.Fprintf(w.out, `"columnDefinitions":%s,`, encode(first.withSource()))
	}
	fmt.Fprintf(w.out, `%q:[`, w.form.entriesKey())
}

// finish ends the list. If it is an empty table, it gets the columns in head.
func (w *listWriter) finish(head listHead) error {
	if w.count == 0 {
		w.start(head.columns)
	}
	fmt.Fprintf(w.out, "],\"metadata\":%s}\n", encode(head.ListMeta))
	return w.out.Flush()
}
