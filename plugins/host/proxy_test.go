package host

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

func TestRoute_StreamsBothWays(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	server := httptest.NewServer(e)
	defer server.Close()
	converse := func(w io.Writer, r io.Reader) {
		lines := bufio.NewScanner(r)
		for _, word := range []string{"ping", "pong"} {
			if fmt.Fprintln(w, word); !lines.Scan() || lines.Text() != word {
				t.Fatalf("echo of %s = %q, %v", word, lines.Text(), lines.Err())
			}
		}
	}

	body, w := io.Pipe()
	defer w.Close()
	reply, err := server.Client().Post(server.URL+"/probe-echo", "text/plain", body)
	e.must(err)
	defer reply.Body.Close()
	converse(w, reply.Body)
	w.Close()

	req, err := http.NewRequest(http.MethodGet, server.URL+"/probe-echo", nil)
	e.must(err)
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	upgraded, err := server.Client().Do(req)
	e.must(err)
	defer upgraded.Body.Close()
	conn, ok := upgraded.Body.(io.ReadWriter)
	if !ok {
		t.Fatalf("upgrade = %s", upgraded.Status)
	}
	converse(conn, conn)

	e.deploy("2").awaitNote("cleanup 1") // an open stream does not hold up an upgrade
}

func TestWatch_EndsCleanlyAtAnUpgrade(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	e.must(e.api().Resources[1].Virtual.Watch(t.Context(), installers.Request{Version: "v1"}, func(event installers.WatchEvent) error {
		e.deploy("2")
		return match(fmt.Sprint(event.Type, " ", event.Object.GetName()), "MODIFIED only")
	}))
	e.must(e.serves("2"))
}

func TestHandle_DiesWithItsRequest(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	e.expect("as-self", "/", `^200 "system:plugin:probe"`)
	e.expect("as-caller", "/", `^200 "alice"`)
	e.expect("as-earlier-caller", "/", "^418 there is no caller to act as")
}

func TestCall_BringsBackErrorsAndWarnings(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	info := &request.Info{}
	err := e.api().validate(request.NewContext(t.Context(), info), map[string]any{"refuse": true})
	e.must(match(fmt.Sprint(err, info.Warnings()), `^spec.refuse: Forbidden: as asked \[refused by 1\]$`))
}

func TestOutput_ReachesTheServersLog(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	e.expect("log", "two words", "^200")
	e.awaitLog(`level=WARN msg=probed plugin=probe text="two words" count=3\n`)
	e.awaitLog(`level=INFO msg="printed two words" plugin=probe\n`)
}

func TestRoute_MayLeaveABodyUnread(t *testing.T) {
	t.Parallel()
	e := newEnv(t).deploy("1").start()
	server := httptest.NewServer(e)
	defer server.Close()
	for i := range 200 {
		reply, err := server.Client().Post(server.URL+"/probe/", "text/plain", strings.NewReader(strings.Repeat("x", 1<<(i%18))))
		e.must(err)
		body, err := io.ReadAll(reply.Body)
		if reply.Body.Close(); err != nil || reply.StatusCode != http.StatusOK {
			t.Fatalf("request %d = %s %s, %v", i, reply.Status, body, err)
		}
	}
	if strings.Contains(e.log.String(), "panic") {
		t.Error("the plugin's HTTP server panicked")
	}
}
