package filters_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

// lines is a log that a test can wait on.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func newLog(level slog.Level) (*slog.Logger, lines) {
	log := make(lines, 16)
	return slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: level})), log
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestContext_GivesEachRequestAnIDOfItsOwn(t *testing.T) {
	s := serve(t, filters.Context(filters.ContextConfig{})(answer(func(r *http.Request) string { return request.From(r.Context()).ID })))
	seen := map[string]bool{"": true, "chosen": true}
	for range 2 {
		r := s.get("/", "Audit-Id: chosen", "X-Request-Id: chosen")
		if r.has("Audit-Id", r.body); seen[r.body] {
			t.Errorf("id = %q, want a new one", r.body)
		}
		seen[r.body] = true
	}
}

func TestFilters_RefuseAURLThatCannotBeRead(t *testing.T) {
	for name, filter := range map[string]filters.Filter{
		"Context":        filters.Context(filters.ContextConfig{}),
		"Namespacing":    filters.Namespacing(nil),
		"Authentication": filters.Authentication(tokenIsName),
		"BySource":       filters.NewLimiter(filters.Limits{}).BySource,
		"ByUser":         filters.NewLimiter(filters.Limits{}).ByUser,
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, filter(answer(func(r *http.Request) string { return request.From(r.Context()).Resource })))
			s.get(configMaps).says("configmaps")
			s.get(configMaps+"/a%2Fb").fails(400, "encoded slash")
			s.get(configMaps+"?dryRun=%zz").fails(400, "query is malformed")
		})
	}
}

func TestContext_AnswersAPanicAndLogsItsCause(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		log, logged := newLog(slog.LevelInfo)
		s := p.serve(t, filters.Context(filters.ContextConfig{Log: log})(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			w.Header().Set("Content-Length", "1")
			panic("private cause")
		})))
		r := s.get("/")
		id := r.header.Get("Audit-Id")
		if r.fails(500, id); strings.Contains(r.body, "private cause") {
			t.Errorf("the client was told the cause: %s", r.body)
		}
		wantAll(t, <-logged, id, "private cause", "context_test.go")
	})
}

func TestContext_CutsAReplyThatPanicsHalfway(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		for cause, wantLines := range map[error]int{errors.New("bug"): 1, http.ErrAbortHandler: 0} {
			log, logged := newLog(slog.LevelInfo)
			started := make(chan struct{})
			s := p.serve(t, filters.Context(filters.ContextConfig{Log: log})(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_ = http.NewResponseController(w).Flush()
				<-started
				panic(cause)
			})))
			body := s.stream("GET", "/")
			close(started)
			if _, err := io.ReadAll(body); err == nil || len(logged) != wantLines {
				t.Errorf("after %q: read error %v and %d log lines, want an error and %d", cause, err, len(logged), wantLines)
			}
		}
	})
}

func TestContext_SendsWarningsAsPlainText(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := p.serve(t, filters.Context(filters.ContextConfig{})(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			for _, text := range []string{`a "b" \ é`, "x\r\nSet-Cookie: y\x1b[2J", `a "b" \ é`, "\xff", strings.Repeat("é", 5000)} {
				request.Warn(r.Context(), text)
			}
		})))
		warnings, errs := utilnet.ParseWarningHeaders(s.get("/").has("Set-Cookie").header.Values("Warning"))
		want := []string{`a "b" \ é`, "x  Set-Cookie: y [2J", "\uFFFD", strings.Repeat("é", 1024) + "..."}
		if len(errs) > 0 || len(warnings) != len(want) {
			t.Fatalf("warnings = %v, %v; want %d", warnings, errs, len(want))
		}
		for i, warning := range warnings {
			if warning.Code != 299 || warning.Text != want[i] {
				t.Errorf("warning = %+v, want 299 %q", warning, want[i])
			}
		}
	})
}

func TestContext_BoundsTheNumberOfWarnings(t *testing.T) {
	s := serve(t, filters.Context(filters.ContextConfig{})(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		for i := range 1000 {
			request.Warn(r.Context(), fmt.Sprint("unknown field ", i))
		}
	})))
	if got := s.get("/").header.Values("Warning"); len(got) != 32 || got[0] != `299 - "unknown field 0"` {
		t.Errorf("warnings = %q, want the first 32", got)
	}
}

func TestContext_LogsRequestsButNeitherProbesNorCredentials(t *testing.T) {
	log, logged := newLog(slog.LevelDebug)
	s := serve(t, chain(t, filters.Config{Context: filters.ContextConfig{Log: log}}, answer(ok)))
	for _, probe := range []string{"/healthz", "/healthz/ready", "/livez", "/readyz?verbose"} {
		s.get(probe).is(200)
	}
	id := s.get(configMaps+"/a%0Ab?token=secret", as("admin"), "Impersonate-User: ann", "Cookie: secret").header.Get("Audit-Id")
	line := <-logged
	wantAll(t, line, "id="+id, `path="`+configMaps+`/a\nb"`, "verb=get", "status=200", "bytes=2", "user=ann", "impersonator=admin")
	if strings.Contains(line, "secret") || strings.Contains(line, "Bearer") {
		t.Errorf("the log holds a credential: %s", line)
	}
	s.get("/a//b").is(400)
	wantAll(t, <-logged, "path=/a//b", "status=400")
}

func TestContext_LetsAHandlerTakeTheConnection(t *testing.T) {
	log, logged := newLog(slog.LevelDebug)
	cfg := filters.ContextConfig{Log: log, LongRunning: func(*request.Info) bool { return true }}
	s := protocol(1).serve(t, filters.Context(cfg)(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: raw\r\n\r\nhello")
	})))
	if r := s.get("/", "Connection: Upgrade", "Upgrade: raw").is(101); r.body != "hello" {
		t.Errorf("stream = %q, want hello", r.body)
	}
	wantAll(t, <-logged, "status=101")
}

func TestContext_PassesOnEachFlush(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := p.serve(t, filters.Context(filters.ContextConfig{})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(w, "event")
			if flusher, ok := w.(http.Flusher); ok {
				flusher.Flush()
				<-r.Context().Done()
			} else {
				t.Error("the writer is no http.Flusher")
			}
		})))
		if line, err := bufio.NewReader(s.stream("GET", configMaps+"?watch=1")).ReadString('\n'); line != "event\n" {
			t.Errorf("read %q, %v; want the event", line, err)
		}
	})
}
