package rest

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
)

// reply answers with one object.
func (x *exchange) reply(code int, item registry.Item) error {
	return x.send(code, func(dst []byte) ([]byte, error) { return x.newPresenter().appendAlone(dst, item) })
}

func (x *exchange) replyStatus(code int, status *metav1.Status) error {
	status.APIVersion, status.Kind = "v1", "Status"
	return x.send(code, func(dst []byte) ([]byte, error) { return appendMarshaled(dst, status) })
}

func (x *exchange) send(code int, appendJSON func([]byte) ([]byte, error)) (err error) {
	out := x.newOutput(code)
	defer out.release()
	if out.buf, err = appendJSON(out.buf); err != nil {
		return err
	}
	if out.buf, err = x.form.syntax.document(out.buf, 0); err != nil {
		return err
	}
	out.finish()
	return nil
}

// lister hands items to yield, and then returns the list's metadata.
type lister func(yield func(registry.Item) error) (metav1.ListMeta, error)

// replyList answers with a list, of which it holds only a bounded part. The
// metadata comes last, since it is not known sooner.
func (x *exchange) replyList(ctx context.Context, list lister) error {
	out := x.newOutput(http.StatusOK)
	defer out.release()
	switch err := x.writeList(out, list); {
	case err == nil:
		out.finish()
		return nil
	case out.sink == nil:
		return err
	default:
		x.Log.DebugContext(ctx, "list cut short", "id", x.info.ID, "path", x.info.Path, "error", x.loggable(err))
		panic(http.ErrAbortHandler) // half a list must not look whole
	}
}

func (x *exchange) writeList(out *output, list lister) (err error) {
	v, p, syntax := x.ref.Version, x.newPresenter(), x.form.syntax
	head, name, appendItem := map[string]any{"apiVersion": v.APIVersion, "kind": v.Resource.ListKind}, "items", p.appendListed
	switch {
	case p.as == asTable:
		head, name = p.tableHead(), "rows"
	case p.as == asMetadata:
		head["apiVersion"], head["kind"] = p.asVersion, asMetadataList
	case p.alias.spelt != "":
		head["apiVersion"] = p.alias.spelt
	case v.Native != nil: // Kubernetes leaves the type out of a built-in kind's items
		appendItem = func(dst []byte, item registry.Item) ([]byte, error) { return item.AppendUntyped(dst) }
	}
	if out.buf, err = object.Append(out.buf, head); err != nil {
		return err
	}
	if out.buf, err = syntax.openList(out.buf, 0, name); err != nil {
		return err
	}

	count := 0
	meta, err := list(func(item registry.Item) (err error) {
		out.buf = syntax.beforeItem(out.buf, count)
		count++
		start := len(out.buf)
		if out.buf, err = appendItem(out.buf, item); err != nil {
			return err
		}
		if out.buf, err = syntax.item(out.buf, start); err != nil {
			return err
		}
		return out.spill()
	})
	if err != nil {
		return err
	}
	rest, err := appendMarshaled([]byte(`{"metadata":`), &meta)
	if err != nil {
		return err
	}
	out.buf, err = syntax.closeList(out.buf, count, append(rest, '}'))
	return err
}
