package client

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func TestClient_KeepsOneConnectionUntilTheServerEndsIt(t *testing.T) {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RemoteAddr) }))
	s.EnableHTTP2 = true
	s.StartTLS()
	defer s.Close()
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Dial(t.Context(), s.Listener.Addr().String(), caFile, "token")
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	source := func() string {
		t.Helper()
		reply, err := c.Get(t.Context(), "/")
		if err != nil {
			t.Fatal(err)
		}
		return string(reply)
	}
	if first, second := source(), source(); first != second {
		t.Errorf("requests came from %s and %s, want one connection", first, second)
	}

	s.CloseClientConnections()
	if err := Await(t.Context(), func() error { _, err := c.Get(t.Context(), "/"); return err }); err != nil {
		t.Errorf("once the connection has ended: %v", err)
	}
}
