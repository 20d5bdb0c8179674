// Package webhooktest runs webhooks for tests.
package webhooktest

import (
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/outrigger-project/outrigger/core/internal/webhook"
)

// Serve runs handler over TLS on loopback until the test ends.
func Serve(t testing.TB, handler http.HandlerFunc) webhook.Endpoint {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections() // releases handlers that hang until their caller leaves
		server.Close()
	})
	return webhook.Endpoint{
		URL:      server.URL,
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
}

// Review serves a webhook that answers with what edit makes of each review.
func Review[T any](t testing.TB, edit func(*http.Request, *T)) webhook.Endpoint {
	t.Helper()
	return Serve(t, func(w http.ResponseWriter, r *http.Request) {
		var review T
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		edit(r, &review)
		_ = json.NewEncoder(w).Encode(&review) // the caller may have given up
	})
}
