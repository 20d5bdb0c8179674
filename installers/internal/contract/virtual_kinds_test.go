package contract

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

type Hail struct {
	Words string `json:"words" minLength:"1"`
}

type HailStatus struct {
	Answer string `json:"answer"`
}

func hail(_ context.Context, req installers.Request, h *installers.Object[Hail, HailStatus]) (*installers.Object[Hail, HailStatus], error) {
	h.Status.Answer = fmt.Sprintf("%s/%s hears %s", req.Namespace, req.Name, h.Spec.Words)
	return h, nil
}

// radio answers each line as it arrives.
func radio(w http.ResponseWriter, r *http.Request) {
	reply := http.NewResponseController(w)
	_, _ = io.WriteString(w, request.From(r.Context()).Name+" here\n") // Flush reports it
	for lines := bufio.NewScanner(r.Body); reply.Flush() == nil && lines.Scan(); {
		fmt.Fprintln(w, strings.ToUpper(lines.Text()))
	}
}

// telegraph takes over the connection, and echoes it.
func telegraph(w http.ResponseWriter, _ *http.Request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		request.Fail(w, err)
		return
	}
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	_, _ = io.Copy(conn, buffered) // until the client hangs up
}

type Logbook struct {
	Entry string `json:"entry"`
}

func (h harbour) logbooks() installers.VirtualKind[Logbook, struct{}] {
	type logbook = installers.Object[Logbook, struct{}]
	return installers.VirtualKind[Logbook, struct{}]{
		APIVersion: apiVersion,
		Get: func(_ context.Context, req installers.Request) (*logbook, error) {
			entry, _ := os.ReadFile(h.path("logbook-" + req.Name)) // a new one is empty
			return &logbook{ObjectMeta: metav1.ObjectMeta{Name: req.Name, Namespace: req.Namespace}, Spec: Logbook{Entry: string(entry)}}, nil
		},
		Update: func(_ context.Context, req installers.Request, l *logbook) (*logbook, error) {
			return l, os.WriteFile(h.path("logbook-"+req.Name), []byte(l.Spec.Entry), 0o600)
		},
		Delete: func(_ context.Context, req installers.Request) error { return os.Remove(h.path("logbook-" + req.Name)) },
	}
}

// notices are Hails, which v1beta1 has as a Logbook. Each namespace has one.
func notices() installers.VirtualKind[Hail, struct{}] {
	type (
		notice    = installers.Object[Hail, struct{}]
		oldNotice = installers.Object[Logbook, struct{}]
	)
	return installers.VirtualKind[Hail, struct{}]{
		APIVersion: apiVersion, Name: "Notice", Namespaced: true,
		List: func(_ context.Context, req installers.Request) ([]notice, error) {
			meta := metav1.ObjectMeta{Name: "today", Namespace: cmp.Or(req.Namespace, "default")}
			return []notice{{ObjectMeta: meta, Spec: Hail{Words: "for " + cmp.Or(req.Namespace, "all")}}}, nil
		},
		Create: func(_ context.Context, req installers.Request, n *notice) (*notice, error) {
			n.Spec.Words += ", " + req.Namespace
			return n, nil
		},
		Versions: []installers.KindVersion[Hail, struct{}]{installers.NewKindVersion("v1beta1",
			func(in *oldNotice, out *notice) error { out.Spec.Words = in.Spec.Entry; return nil },
			func(in *notice, out *oldNotice) error { out.Spec.Entry = in.Spec.Words; return nil })},
	}
}

type TideStatus struct {
	Height int `json:"height" column:"Height"`
}

type tide = installers.Object[struct{}, TideStatus]

func tides() installers.VirtualKind[struct{}, TideStatus] {
	return installers.VirtualKind[struct{}, TideStatus]{
		APIVersion: apiVersion, Name: "Tide",
		List: func(context.Context, installers.Request) ([]tide, error) {
			return []tide{
				{ObjectMeta: metav1.ObjectMeta{Name: "high", Labels: map[string]string{"wet": "yes"}}, Status: TideStatus{Height: 3}},
				{ObjectMeta: metav1.ObjectMeta{Name: "low"}},
			}, nil
		},
	}
}

type Buoy struct {
	Colour string `json:"colour,omitempty" enum:"red,green,plaid" default:"red"`
}

func (b Buoy) Validate() error {
	if b.Colour == "plaid" {
		return errors.New("nobody could see it")
	}
	return nil
}

type buoy = installers.Object[Buoy, struct{}]

// chart keeps buoys as the log of their changes. A resourceVersion is its length plus one.
type chart struct {
	mu      sync.Mutex
	changes []buoyChange
	grown   chan struct{}
}

type buoyChange struct {
	kind watch.EventType
	buoy buoy
}

func (h harbour) buoys() installers.VirtualKind[Buoy, struct{}] {
	c := &chart{grown: make(chan struct{})}
	write := func(kind watch.EventType) func(context.Context, installers.Request, *buoy) (*buoy, error) {
		return func(_ context.Context, req installers.Request, b *buoy) (*buoy, error) {
			return c.add(req, kind, *b), nil
		}
	}
	return installers.VirtualKind[Buoy, struct{}]{
		APIVersion: apiVersion, DryRun: true,
		List: c.list, Create: write(watch.Added), Update: write(watch.Modified),
		Delete: func(_ context.Context, req installers.Request) error {
			if buoys, _ := c.list(context.Background(), req); !slices.ContainsFunc(buoys, func(b buoy) bool { return b.Name == req.Name }) {
				return apierrors.NewNotFound(schema.GroupResource{Resource: "buoys"}, req.Name)
			}
			c.add(req, watch.Deleted, buoy{ObjectMeta: metav1.ObjectMeta{Name: req.Name}})
			return nil
		},
		ResourceVersion: func(context.Context, installers.Request) (string, error) {
			changes, _ := c.snapshot()
			return strconv.Itoa(len(changes) + 1), nil
		},
		Watch: func(ctx context.Context, req installers.Request, send func(watch.EventType, *buoy) error) error {
			return errors.Join(c.watch(ctx, req, send), h.note("watches", "ended"))
		},
	}
}

func (c *chart) snapshot() ([]buoyChange, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.changes), c.grown
}

func (c *chart) add(req installers.Request, kind watch.EventType, b buoy) *buoy {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !req.DryRun {
		b.ResourceVersion = strconv.Itoa(len(c.changes) + 2)
		c.changes = append(c.changes, buoyChange{kind, b})
		close(c.grown)
		c.grown = make(chan struct{})
	}
	return &b
}

func (c *chart) list(context.Context, installers.Request) (buoys []buoy, _ error) {
	changes, _ := c.snapshot()
	for _, change := range changes {
		buoys = slices.DeleteFunc(buoys, func(b buoy) bool { return b.Name == change.buoy.Name })
		if change.kind != watch.Deleted {
			buoys = append(buoys, change.buoy)
		}
	}
	return buoys, nil
}

func (c *chart) watch(ctx context.Context, req installers.Request, send func(watch.EventType, *buoy) error) error {
	for version, _ := strconv.Atoi(req.ResourceVersion); ctx.Err() == nil; {
		changes, grown := c.snapshot()
		if version < 1 || version > len(changes)+1 {
			return apierrors.NewResourceExpired("that is off the chart")
		}
		for _, change := range changes[version-1:] {
			if err := send(change.kind, &change.buoy); err != nil {
				return err
			}
			version++
		}
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
	return nil
}
