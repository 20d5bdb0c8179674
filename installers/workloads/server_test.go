package workloads_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

type server struct{ *coretest.Server }

func start(t *testing.T) server {
	t.Helper()
	return server{coretest.Start(t, workloads.New(workloads.Config{}))}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func installed(t *testing.T) []installers.Resource {
	t.Helper()
	var c installers.Container
	_, err := workloads.New(workloads.Config{}).InstallAPI(t.Context(), &c)
	check(t, err)
	return c.Resources
}

// collectionOf returns the path of a kind's objects, in the namespace default if it has any.
func collectionOf(t *testing.T, apiVersion, kind string) string {
	t.Helper()
	for _, r := range installed(t) {
		root, namespace := "/apis", ""
		if r.Group == "" {
			root = "/api"
		}
		if r.Namespaced {
			namespace = "namespaces/default"
		}
		if r.Kind == kind {
			return path.Join(root, apiVersion, namespace, r.Plural)
		}
	}
	t.Fatalf("%s is not installed", kind)
	return ""
}

// send makes a request with one header, and decodes the reply into out.
func (s server) send(t *testing.T, method, path, header string, body []byte, out any) error {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, path, bytes.NewReader(body))
	check(t, err)
	name, value, _ := strings.Cut(header, ": ")
	req.Header.Set(name, value)
	resp, err := s.Client().RoundTrip(req)
	check(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	check(t, err)
	if resp.StatusCode >= http.StatusBadRequest {
		var refusal apierrors.StatusError
		check(t, json.Unmarshal(text, &refusal.ErrStatus))
		return &refusal
	}
	if out == nil {
		return nil
	}
	if content, ok := out.(*map[string]any); ok {
		*content = nil
	}
	return json.Unmarshal(text, out)
}
