package peers

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/internal/relay"
)

// proxy passes a request on to a peer, which sees it as this server's. Only listed
// headers pass, so no credential goes out and no cookie comes back.
func (k *kind) proxy(w http.ResponseWriter, r *http.Request) {
	resp, err := k.forward(r, request.From(r.Context()))
	if err != nil {
		request.Fail(w, err)
		return
	}
	defer resp.Body.Close()
	relay.Sandbox(w.Header())
	copyHeaders(w.Header(), resp.Header, "Allow", "Content-Encoding", "Content-Type", "Etag", "Last-Modified", "Retry-After", "Vary", "Warning")
	w.WriteHeader(resp.StatusCode)
	if err = http.NewResponseController(w).Flush(); err == nil {
		err = relay.Copy(w, resp.Body)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // a reply that is cut short must not look whole
	}
}

func (k *kind) forward(r *http.Request, info *request.Info) (*http.Response, error) {
	to, err := k.find(r.Context(), info.Name)
	switch {
	case err != nil:
		return nil, err
	case to.Self || to.Replica:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("peer %q serves this same store; ask for /%s directly", to.Name, info.Rest))
	case to.State != Alive:
		return nil, unavailable(to.Member, errors.New(strings.TrimSuffix("it is "+string(to.State)+": "+to.Message, ": ")))
	}

	out := (&http.Request{
		Method: r.Method, URL: &url.URL{Path: "/" + info.Rest, RawQuery: r.URL.RawQuery}, Header: http.Header{},
	}).WithContext(r.Context())
	if r.ContentLength != 0 {
		out.Body, out.ContentLength = r.Body, r.ContentLength
	}
	copyHeaders(out.Header, r.Header, "Accept", "Accept-Encoding", "Content-Encoding", "Content-Type", "If-Modified-Since", "If-None-Match", "User-Agent")
	resp, err := k.site.Send(to.Name, out)
	if err != nil {
		return nil, unavailable(to.Member, err)
	}
	switch code := resp.StatusCode; {
	case code == http.StatusUnauthorized: // the client would take its own credentials for bad
		err = errors.New("it does not know this server as a member")
	case code/100 == 3 && code != http.StatusNotModified: // the client would follow, with its own credentials
		err = errors.New("it answers with a redirect, which is not passed on")
	default:
		return resp, nil
	}
	_ = resp.Body.Close()
	return nil, unavailable(to.Member, err)
}

func unavailable(m Member, cause error) error {
	return apierrors.NewServiceUnavailable(fmt.Sprintf("peer %q at %s cannot be reached: %v", m.Name, m.Address, cause))
}

func copyHeaders(to, from http.Header, names ...string) {
	for _, name := range names {
		for _, value := range from[name] {
			to.Add(name, value)
		}
	}
}
