package gateway

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers/search/internal/site"
	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

const (
	// A list begins by asking every source at once for sampleItems objects, of
	// which it keeps sampleBytes in all. So a site of small collections is listed
	// in one round trip, and who is missing is known before the reply begins.
	sampleItems = 64
	sampleBytes = 1 << 20
	// chunkItems is how many objects a source is asked for after that.
	chunkItems = 500
)

// part is a source's share of a list.
type part struct {
	site.Source
	head listHead
	// entries is all that the source has, if whole is set.
	entries []entry
	whole   bool
	// inner is the source's own continue token.
	inner string
}

// list sends the sources' objects in the order of their keys. Every page of it
// is read at the versions that the first one found.
func (x *exchange) list(ctx context.Context) error {
	o, err := x.listOptions()
	if err != nil {
		return err
	}
	start := x.firstPage
	if o.Continue != "" {
		start = x.laterPage
	}
	parts, version, err := start(ctx, o)
	if err != nil {
		return err
	}
	limit := o.Limit
	if limit <= 0 {
		limit = math.MaxInt64
	}

	w, head := x.newListWriter(), listHead{ListMeta: metav1.ListMeta{ResourceVersion: version.String()}}
	for _, p := range parts {
		if head.columns == nil {
			head.columns = p.head.columns
		}
		done, err := x.sendPart(ctx, w, p, o, limit)
		if err != nil {
			return err
		}
		if !done {
			head.Continue = token.Continue{Version: version, Member: p.Key, Inner: p.inner}.String()
			break
		}
	}
	return w.finish(head)
}

func (x *exchange) firstPage(ctx context.Context, o listOptions) (parts []*part, _ token.Version, _ error) {
	all := make([]part, len(x.sources))
	answered, _, err := x.sortOut(ctx, site.Each(ctx, x.patience, len(all), func(ctx context.Context, i int) error {
		all[i].Source = x.sources[i]
		return x.sample(ctx, &all[i], o)
	}))
	version := token.Version{}
	for _, i := range answered {
		parts, version[all[i].Key] = append(parts, &all[i]), all[i].head.ResourceVersion
	}
	return parts, version, err
}

// sample learns a source's version, and its objects if they are few.
func (x *exchange) sample(ctx context.Context, p *part, o listOptions) error {
	parameters := map[string]string{"limit": strconv.Itoa(sampleItems)}
	if version := o.version[p.Key]; version != "" {
		match := metav1.ResourceVersionMatchNotOlderThan
		if o.Limit > 0 {
			match = metav1.ResourceVersionMatchExact
		}
		parameters["resourceVersion"], parameters["resourceVersionMatch"] = version, string(cmp.Or(o.ResourceVersionMatch, match))
	}
	resp, err := p.Do(ctx, x.selection(p.Source, o, parameters))
	switch {
	case err == nil:
	case apierrors.IsNotFound(err), o.FieldSelector != "", o.version[p.Key] != "":
		return err
	default: // nothing of the client's went unchecked, so one member must not spoil the list
		return p.Blame(err)
	}
	defer resp.Body.Close()
	room := sampleBytes / len(x.sources)
	p.head, err = readList(resp.Body, x.form, func(e entry) bool {
		if room -= e.size; room >= 0 {
			p.entries = append(p.entries, e)
		}
		return true
	})
	if err != nil {
		return p.Failed(ctx, err)
	}
	if p.whole = room >= 0 && p.head.Continue == ""; !p.whole {
		p.entries = nil
	}
	return nil
}

func (x *exchange) laterPage(_ context.Context, o listOptions) (parts []*part, _ token.Version, _ error) {
	from, err := token.ParseContinue(o.Continue)
	if err != nil {
		return nil, nil, err
	}
	if err := x.checkStillOffered(from.Version); err != nil {
		return nil, nil, err
	}
	for _, source := range x.sources {
		version, listed := from.Version[source.Key]
		if listed && source.Key >= from.Member {
			parts = append(parts, &part{Source: source, head: listHead{ListMeta: metav1.ListMeta{ResourceVersion: version}}})
		}
	}
	parts[0].inner = from.Inner // ParseContinue has found its member in the version
	return parts, from.Version, nil
}

// checkStillOffered has a client start again if it holds objects of a source
// that has gone.
func (x *exchange) checkStillOffered(version token.Version) error {
	for key := range version {
		if !slices.ContainsFunc(x.sources, func(s site.Source) bool { return s.Key == key }) {
			return apierrors.NewResourceExpired(fmt.Sprintf("member %q no longer offers these objects; list again", key))
		}
	}
	return nil
}

// sendPart sends until the list holds limit objects, and reports whether the
// source has no more. From here on a failure is the whole list's: the version
// names the source, so a client would never miss what was left out.
func (x *exchange) sendPart(ctx context.Context, w *listWriter, p *part, o listOptions, limit int64) (done bool, err error) {
	if p.whole && (len(p.entries) == 0 || int64(len(p.entries)) <= limit-w.count) {
		for _, e := range p.entries {
			if err := w.add(e, p.Name); err != nil {
				return false, err
			}
		}
		return true, nil
	}
	for w.count < limit {
		if err := x.sendChunk(ctx, w, p, o, min(limit-w.count, chunkItems)); err != nil || p.inner == "" {
			return err == nil, err
		}
	}
	return false, nil
}

func (x *exchange) sendChunk(ctx context.Context, w *listWriter, p *part, o listOptions, items int64) error {
	parameters := map[string]string{"limit": strconv.FormatInt(items, 10), "continue": p.inner}
	if p.inner == "" {
		// With a limit this means exactly that version, where there is a history.
		parameters["resourceVersion"] = p.head.ResourceVersion
	}
	// The clock runs only while it is the member that is waited for.
	ctx, silence, cancel := x.untilSilent(ctx)
	defer cancel()
	resp, err := p.Do(ctx, x.selection(p.Source, o, parameters))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var gone error
	head, err := readList(resp.Body, x.form, func(e entry) bool {
		silence.Stop()
		defer silence.Reset(x.patience)
		gone = w.add(e, p.Name)
		return gone == nil
	})
	if gone == nil && err != nil {
		return p.Failed(ctx, err)
	}
	p.inner = head.Continue
	return gone
}

// untilSilent returns a context that ends when a member's time is up, unless the
// timer is stopped.
func (x *exchange) untilSilent(ctx context.Context) (context.Context, *time.Timer, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(x.patience, func() { cancel(site.Silence(x.patience)) })
	return ctx, timer, func() {
		timer.Stop()
		cancel(nil)
	}
}

// listNamed sends the objects of one name as a list.
func (x *exchange) listNamed(ctx context.Context) error {
	holders, _, err := x.locate(ctx)
	if err != nil {
		return err
	}
	w := x.newListWriter()
	for _, source := range holders {
		entries, err := x.fetch(ctx, source)
		if err != nil && !apierrors.IsNotFound(err) { // it may have gone since
			return err
		}
		for _, e := range entries {
			if err := w.add(e, source.Name); err != nil {
				return err
			}
		}
	}
	return w.finish(listHead{})
}

func (x *exchange) fetch(ctx context.Context, source site.Source) (entries []entry, _ error) {
	ctx, _, cancel := x.untilSilent(ctx)
	defer cancel()
	call, err := x.callFor(source)
	if err != nil {
		return nil, err
	}
	resp, err := source.Do(ctx, call)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	s, err := readSingle(resp.Body, x.form)
	if err != nil {
		return nil, source.Failed(ctx, err)
	}
	if s.table == nil {
		return []entry{{object: s.object}}, nil
	}
	for _, r := range s.table.Rows {
		entries = append(entries, entry{row: r, columns: s.table.Columns})
	}
	return entries, nil
}
