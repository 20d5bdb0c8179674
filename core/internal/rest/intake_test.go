package rest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/filters/request"
)

// line is a connection whose reads a deadline interrupts.
type line struct {
	http.ResponseWriter
	client *io.PipeWriter
}

func (l line) SetReadDeadline(time.Time) error {
	return l.client.CloseWithError(os.ErrDeadlineExceeded)
}

func upload(h *Handler, user string, body io.Reader) *exchange {
	return &exchange{Handler: h, r: httptest.NewRequest(http.MethodPost, "/", body), info: &request.Info{User: &request.User{Name: user}}}
}

func codeOf(_ []byte, err error) int32 {
	if err == nil {
		return http.StatusOK
	}
	return request.StatusOf(err).Code
}

func TestReadBody_RefusesATrickleButNotASlowLink(t *testing.T) {
	for _, tc := range []struct {
		perSecond int
		code      int32
		took      time.Duration
	}{{1, 408, pieceTime}, {8 << 10, 200, 30 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			body, client := io.Pipe()
			x, start := upload(&Handler{}, "ann", body), time.Now()
			x.w = line{client: client}
			go func() {
				defer client.Close()
				for range 30 {
					_, _ = client.Write(make([]byte, tc.perSecond))
					time.Sleep(time.Second)
				}
			}()
			if code := codeOf(x.readBody()); code != tc.code || time.Since(start) != tc.took {
				t.Errorf("%+v: %d after %v", tc, code, time.Since(start))
			}
			time.Sleep(time.Minute)
		})
	}
}

func TestReadBody_SharesMemoryOutAmongUsers(t *testing.T) {
	largest := strings.Repeat("x", object.MaxBytes)
	for name, body := range map[string]func(string) io.Reader{
		"with a length": func(text string) io.Reader { return strings.NewReader(text) },
		"without one":   func(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) },
	} {
		h := &Handler{}
		var codes []int32
		var held []*exchange
		for _, user := range []string{"ann", "ann", "ann", "ann", "ann", "bob", "bob"} {
			x := upload(h, user, body(largest))
			codes, held = append(codes, codeOf(x.readBody())), append(held, x)
		}
		codes = append(codes, codeOf(upload(h, "ann", body(largest[:pieceBytes])).readBody()))
		if got, want := fmt.Sprint(codes), "[200 200 200 200 429 200 429 200]"; got != want {
			t.Errorf("%s: codes = %s, want %s", name, got, want)
		}
		for _, x := range held {
			x.unreserve()
		}
		if h.bodies.used != 0 || len(h.bodies.held) != 0 {
			t.Errorf("%s: %d bytes are still held, by %v", name, h.bodies.used, h.bodies.held)
		}
	}
}

func TestReadBody_WeighsWhatABodyWillBecome(t *testing.T) {
	for _, tc := range []struct {
		media, body string
		want        int64
	}{
		{jsonType, `{"a":"` + strings.Repeat(",", 9000) + `"}`, 0},
		{applyPatch, `{"a":"&*` + strings.Repeat(",", 9000) + `"}`, 0},
		{jsonType, strings.Repeat("0,", 9000), 9000 * (2 + valueBytes)},
		{yamlType, strings.Repeat("-\n", 9000), 9000 * (2 + valueBytes)},
		{protobufType, protobufMark + strings.Repeat("\n\x00", 9000), 4 + 9000*(2+valueBytes)},
		{yamlType, "&a *a", object.MaxBytes},
		{jsonPatch, `"c\u006fpy"`, object.MaxBytes},
	} {
		x := upload(&Handler{}, "ann", strings.NewReader(tc.body))
		x.r.Header.Set("Content-Type", tc.media)
		if _, err := x.readBody(); err != nil || x.reserved != tc.want {
			t.Errorf("%s %.20q: reserved %d, %v; want %d", tc.media, tc.body, x.reserved, err, tc.want)
		}
	}
}

func TestCheckSelector_CountsTermsButNotTheValuesOfASet(t *testing.T) {
	for _, tc := range []struct {
		parameter, selector string
		ok                  bool
	}{
		{"labelSelector", strings.Repeat("a,", maxSelectorTerms-1) + "a", true},
		{"labelSelector", strings.Repeat("a,", maxSelectorTerms) + "a", false},
		{"labelSelector", "a in (" + strings.Repeat("b,", 1000) + "b)", true},
		{"labelSelector", "a in (" + strings.Repeat("b,", maxSelectorBytes/2) + "b)", false},
		{"fieldSelector", strings.Repeat("a=(,", maxSelectorTerms) + "a=b", false},
	} {
		if err := checkSelector(tc.parameter, tc.selector); (err == nil) != tc.ok {
			t.Errorf("%s of %d bytes: %v", tc.parameter, len(tc.selector), err)
		}
	}
}
