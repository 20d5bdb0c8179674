package console

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func get(method, name string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, Path+name, nil)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	w := httptest.NewRecorder()
	serve(w, r)
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestConsole_ServesEachBuiltFileWithinItsBudget(t *testing.T) {
	total := 0
	for _, path := range must(filepath.Glob("dist/*.gz")) {
		gzipped := must(os.ReadFile(path))
		plain := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(gzipped)))))
		total += len(gzipped)
		name := strings.TrimPrefix(strings.TrimSuffix(filepath.Base(path), ".gz"), "index.html")
		for accepted, want := range map[string][]byte{"br, GZIP": gzipped, "gzip; q=0.5": gzipped, "": plain, "gzip;q=0, br": plain} {
			w := get(http.MethodGet, name, "Accept-Encoding", accepted)
			if encoded := w.Header().Get("Content-Encoding") == "gzip"; !bytes.Equal(w.Body.Bytes(), want) || encoded != bytes.Equal(want, gzipped) {
				t.Errorf("%s, accepting %q: got %d bytes with %v, want %d", path, accepted, w.Body.Len(), w.Header(), len(want))
			}
		}
	}
	if total == 0 || total > 300<<10 {
		t.Errorf("the files take %d bytes, want up to 300 KiB", total)
	}
}

func TestConsole_AnswersUnderItsPolicy(t *testing.T) {
	tag := get(http.MethodGet, "console.js").Header().Get("ETag")
	for name, tc := range map[string]struct {
		got  *httptest.ResponseRecorder
		want int
	}{
		"a file that the browser has": {get(http.MethodGet, "console.js", "If-None-Match", tag), http.StatusNotModified},
		"another file's tag":          {get(http.MethodGet, "", "If-None-Match", tag), http.StatusOK},
		"a source file":               {get(http.MethodGet, "web/package.json"), http.StatusNotFound},
		"a write":                     {get(http.MethodPost, ""), http.StatusMethodNotAllowed},
	} {
		if policy := tc.got.Header().Get("Content-Security-Policy"); tc.got.Code != tc.want || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: got %d under %q, want %d", name, tc.got.Code, policy, tc.want)
		}
	}
}
