package harness

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// Webhook serves handler over TLS on loopback, and returns its clientConfig field.
func Webhook(t testing.TB, handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // callers hang up, and distrust it, on purpose
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return `clientConfig: {url: "` + server.URL + `", caBundle: "` + base64.StdEncoding.EncodeToString(ca) + `"}`
}

// Judge is an admission webhook. If it returns nil, the webhook hangs.
type Judge func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse

func (judge Judge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response := judge(in.Request)
	if response == nil {
		<-r.Context().Done()
		return
	}
	response.UID = cmp.Or(response.UID, in.Request.UID)
	Respond(w, admissionv1.AdmissionReview{TypeMeta: in.TypeMeta, Response: response})
}

// Respond sends a webhook's reply.
func Respond(w http.ResponseWriter, review any) {
	w.Header().Set("Content-Type", wire.JSON)
	_, _ = io.WriteString(w, wire.Encode(review))
}
