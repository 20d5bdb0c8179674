// Package history shows an object's earlier versions, and puts one back.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/diff"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/plain"
)

// Subject is an object in the client's namespace, which may have been deleted.
type Subject struct {
	Client *client.Client
	Kinds  client.Kinds
	Kind   client.Kind
	Name   string
	// UID chooses among the objects that have had the name. Empty is the latest.
	UID string
}

func (s Subject) String() string {
	if s.Kind.Namespaced {
		return s.Kind.Kind + " " + strconv.Quote(s.Client.Namespace+"/"+s.Name)
	}
	return s.Kind.Kind + " " + strconv.Quote(s.Name)
}

func (s Subject) path() string { return s.Kind.Path(s.Client.Namespace, s.Name) }

// record is the kind History.
type record struct {
	Kind     string `json:"kind"`
	Metadata struct {
		UID types.UID `json:"uid"`
	} `json:"metadata"`
	// Versions has the newest first.
	Versions []version `json:"versions"`
	Deleted  bool      `json:"deleted"`
	Earlier  []struct {
		stamp
		UID string `json:"uid"`
	} `json:"earlier"`
}

type version struct {
	stamp
	Revision  int64  `json:"revision"`
	Operation string `json:"operation"`
	// Object is nil for a deletion.
	Object map[string]any `json:"object"`
}

type stamp struct {
	Time   string `json:"time"`
	Author string `json:"author"`
}

func (s stamp) String() string {
	return "by " + cmp.Or(s.Author, "somebody") + " at " + cmp.Or(s.Time, "an unknown time")
}

func (s Subject) read(ctx context.Context) (r record, _ error) {
	query := url.Values{"history": {"true"}}
	if s.UID != "" {
		query.Set("uid", s.UID)
	}
	if err := s.Client.Get(ctx, s.path()+"?"+query.Encode(), &r); err != nil {
		return r, fmt.Errorf("read the history of %s: %w", s, err)
	}
	if r.Kind != "History" || len(r.Versions) == 0 {
		return r, errors.New("the server keeps no history; check that it is an Outrigger")
	}
	return r, nil
}

// Print writes each version, the newest first, with how it differs from the one below.
func (s Subject) Print(ctx context.Context, p diff.Printer) error {
	r, err := s.read(ctx)
	if err != nil {
		return err
	}
	var text strings.Builder
	out := p.Out
	p.Out = &text
	say := func(format string, args ...any) {
		fmt.Fprintf(&text, "\n%s\n", plain.Line(fmt.Sprintf(format, args...)))
	}
	fmt.Fprintln(&text, plain.Line(fmt.Sprintf("%s, uid %s", s, r.Metadata.UID)))
	for i, v := range r.Versions {
		var below version
		if i+1 < len(r.Versions) {
			below = r.Versions[i+1]
		}
		say("revision %d: %sd %s", v.Revision, strings.ToLower(v.Operation), v.stamp)
		if v.Object != nil {
			if err := p.Print(below.Object, v.Object); err != nil {
				return err
			}
		}
		if first, last := below.Revision+1, v.Revision-1; first == last {
			say("revision %d is no longer kept", first)
		} else if first < last {
			say("revisions %d to %d are no longer kept", first, last)
		}
	}
	for _, other := range r.Earlier {
		say("another object of this name was deleted %s; see --uid %s", other.stamp, other.UID)
	}
	_, err = fmt.Fprint(out, text.String())
	return err
}
