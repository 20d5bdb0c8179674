package audit

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

// disk is a medium that can hang, or be full.
type disk struct {
	mu     sync.Mutex
	data   bytes.Buffer
	writes int
	full   bool
	hang   chan struct{}
}

func (d *disk) Write(p []byte) (int, error) {
	if d.hang != nil {
		<-d.hang
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.writes++; d.full {
		return 0, syscall.ENOSPC
	}
	return d.data.Write(p)
}

func (*disk) Close() error { return nil }

func (d *disk) setFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

func (d *disk) String() string {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.data.String()
}

func (d *disk) events(t *testing.T) (all []auditv1.Event) {
	t.Helper()
	for line := range strings.Lines(d.String()) {
		var event auditv1.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		all = append(all, event)
	}
	return all
}

// tally returns the events that are there, and those that the log admits to lack.
func (d *disk) tally(t *testing.T, cause Cause) (kept, lost int) {
	t.Helper()
	for _, event := range d.events(t) {
		if event.Verb != "lost" {
			kept++
		}
		n, _ := strconv.Atoi(event.Annotations[lostPrefix+cause.String()])
		lost += n
	}
	return kept, lost
}

func open(t *testing.T, d *disk) (_ *Log, serverLog *disk) {
	serverLog = &disk{}
	l := NewLog(d, slog.New(slog.NewTextHandler(serverLog, nil)))
	t.Cleanup(func() {
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	})
	return l, serverLog
}

func addEvents(l *Log, n int) {
	for range n {
		l.add(newEvent("id", auditv1.StageResponseComplete, time.Now()))
	}
}

func TestLog_WaitsOnceForADiskThatHangsAndThenOwnsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sent = 12_000
		d := &disk{hang: make(chan struct{})}
		l, serverLog := open(t, d)
		start := time.Now()
		addEvents(l, sent)
		if waited := time.Since(start); waited != patience {
			t.Errorf("requests waited %v in all, want %v", waited, patience)
		}
		if text := serverLog.String(); strings.Count(text, "cause=slow-disk") != 1 {
			t.Errorf("the server's log = %q, want one warning", text)
		}
		close(d.hang)
		time.Sleep(2 * gapInterval)
		if kept, lost := d.tally(t, SlowDisk); lost == 0 || kept+lost != sent {
			t.Errorf("%d kept and %d reported lost, want %d in all", kept, lost, sent)
		}
	})
}

func TestLog_OwnsUpOnceAFullDiskHasRoomAndThenSleeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{full: true}
		l, serverLog := open(t, d)
		addEvents(l, 5)
		time.Sleep(10*gapInterval + time.Second)
		if text := serverLog.String(); !strings.Contains(text, "no space left") {
			t.Errorf("the server's log = %q, want the cause", text)
		}
		d.setFull(false)
		addEvents(l, 2)
		time.Sleep(gapInterval)
		if kept, lost := d.tally(t, FailedWrite); kept != 2 || lost != 5 {
			t.Errorf("%d kept and %d reported lost, want 2 and 5", kept, lost)
		}
		before := d.String()
		if time.Sleep(24 * time.Hour); d.String() != before {
			t.Error("an idle log grew")
		}
	})
}

func TestLog_CloseGivesUpOnADiskThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{hang: make(chan struct{})}
		defer close(d.hang)
		l := NewLog(d, slog.New(slog.DiscardHandler))
		addEvents(l, 1)
		if err := l.Close(); err == nil {
			t.Error("Close = nil, want the loss reported")
		}
	})
}

// audited returns a way to send requests as a user, who is authorized unless named "guest".
func audited(l *Log, policy *Policy, h http.HandlerFunc) func(user, method, path string) {
	a := New(Config{Log: l, Policy: policy, Confidential: func(*request.Info) bool { return false }})
	authenticate := filters.Authentication(func(r *http.Request) (*request.User, error) {
		return &request.User{Name: r.Header.Get("Authorization")}, nil
	})
	chain := filters.Context(filters.ContextConfig{Log: slog.New(slog.DiscardHandler)})(a.Observe(authenticate(
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if request.UserFrom(r.Context()).Name == "guest" {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			a.Admit(h).ServeHTTP(w, r)
		}))))
	return func(user, method, path string) {
		r := httptest.NewRequest(method, path, nil)
		r.Header.Set("Authorization", user)
		chain.ServeHTTP(httptest.NewRecorder(), r)
	}
}

func TestAuditor_RationsOnlyWhatNeedsNoRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{}
		l, _ := open(t, d)
		send := audited(l, nil, func(http.ResponseWriter, *http.Request) {})
		const each = 500
		for _, user := range []string{"", "guest", "ann"} {
			for range each {
				send(user, http.MethodPost, "/api/v1/namespaces")
			}
		}
		time.Sleep(2 * gapInterval)
		if kept, lost := d.tally(t, Rationed); kept != each+2*unauthorizedBurst || kept+lost != 3*each {
			t.Errorf("%d kept and %d reported lost, want all of ann's and a burst of each other's", kept, lost)
		}
	})
}

func TestAuditor_RecordsEachStage(t *testing.T) {
	const lease = "/apis/coordination.k8s.io/v1/namespaces/a/leases/b"
	everything, err := parsePolicy([]byte(policyHead + "rules: [{level: Metadata}]"))
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ user, method, path, want string }{
		{"ann", "GET", "/x", "RequestReceived ResponseComplete:200"},
		{"guest", "GET", "/x", "RequestReceived ResponseComplete:403"},
		{"ann", "GET", "/panic", "RequestReceived Panic:500"},
		{"ann", "GET", "/silent?timeout=1s", "RequestReceived ResponseComplete:504"},
		{"ann", "GET", "/api/v1/secrets?watch=1", "RequestReceived ResponseStarted:200 ResponseComplete:200"},
		{"ann", "GET", "/readyz/ping", ""},
		{"ann", "PUT", lease, ""},
		{"ann", "DELETE", lease, "RequestReceived ResponseComplete:200"},
		{"guest", "PUT", lease, "RequestReceived ResponseComplete:403"},
	} {
		synctest.Test(t, func(t *testing.T) {
			d := &disk{}
			l, _ := open(t, d)
			audited(l, everything, func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/panic":
					panic("bug")
				case "/silent":
					<-r.Context().Done()
				default:
					w.WriteHeader(http.StatusOK)
				}
			})(tc.user, tc.method, tc.path)
			var got []string
			for _, event := range d.events(t) {
				if got = append(got, string(event.Stage)); event.ResponseStatus != nil {
					got[len(got)-1] += ":" + strconv.Itoa(int(event.ResponseStatus.Code))
				}
			}
			if !slices.Equal(got, strings.Fields(tc.want)) {
				t.Errorf("%+v: stages = %v", tc, got)
			}
		})
	}
}
