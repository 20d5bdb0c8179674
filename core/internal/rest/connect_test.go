package rest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/installers"
)

func TestConnect_OffersNoConnectionThatItWillDrop(t *testing.T) {
	e, r := newEnv(t), knot("")
	r.Subresources = []installers.Subresource{{Name: "pull", Storage: installers.Storage{Connect: http.NotFoundHandler()}}}
	e.Describe("knots", r)
	e.Create("{apiVersion: example.com/v1, kind: Knot, metadata: {name: a}}")
	conn, err := net.Dial("tcp", strings.TrimPrefix(e.url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	replies := bufio.NewReader(conn)
	for i := range 10 {
		fmt.Fprintf(conn, "POST %s/a/pull HTTP/1.1\r\nHost: a\r\nContent-Length: 6\r\n\r\nunread", knots)
		resp, err := http.ReadResponse(replies, nil)
		if err != nil {
			t.Fatalf("request %d, on a connection that was kept alive: %v", i+1, err)
		}
		_, _ = io.Copy(io.Discard, resp.Body)
		if resp.Body.Close(); resp.Close {
			return
		}
	}
}
