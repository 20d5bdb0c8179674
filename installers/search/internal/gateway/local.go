package gateway

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/internal/relay"
	"github.com/outrigger-project/outrigger/installers/search/internal/site"
	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

// serveLocally has this server answer, as the caller, for what no registry selects.
func (x *exchange) serveLocally(ctx context.Context) error {
	if x.inner.Resource == "" {
		if handled, err := x.discover(ctx); handled || err != nil {
			return err
		}
	} else if err := x.checkLocal(ctx); err != nil {
		return err
	}
	if x.inner.Verb != "watch" {
		return x.pass(ctx)
	}
	release, err := x.streams.take(x.outer.User.Name, 1)
	if err != nil {
		return err
	}
	defer release()
	ctx, stop := context.WithCancel(ctx)
	rerouted, stopped := x.rerouted(ctx), make(chan struct{})
	go func() {
		defer close(stopped)
		<-rerouted
		stop()
	}()
	err = x.pass(ctx)
	if x.begun && ctx.Err() != nil {
		err = nil
	}
	stop()
	<-stopped
	return err
}

// checkLocal keeps this server's objects from being taken for the site's.
func (x *exchange) checkLocal(ctx context.Context) error {
	in := x.inner
	_, badVersion := token.ParseVersion(in.Query.Get("resourceVersion"))
	_, badToken := token.ParseContinue(in.Query.Get("continue"))
	switch {
	case badVersion == nil || badToken == nil:
		return apierrors.NewResourceExpired(x.notOffered() + " any longer; list again")
	case x.member == nil || x.member.Type == site.Local:
	case in.Group == authorizationv1.GroupName || in.Group == authenticationv1.GroupName: // they are about the caller
	case in.Verb == "get" || in.Verb == "list" || in.Verb == "watch": // kubectl describe fails without events
		request.Warn(ctx, x.notOffered()+", so this server has answered in its place")
	default:
		return notAllowed("%s", x.notOffered())
	}
	return nil
}

func (x *exchange) pass(ctx context.Context) error {
	header := http.Header{}
	for _, name := range []string{"Accept", "Accept-Encoding", "Content-Type", "If-None-Match", "User-Agent"} {
		if values := x.r.Header[name]; values != nil {
			header[name] = values
		}
	}
	resp, err := x.askLocal(ctx, header)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return x.passReply(resp)
}

func (x *exchange) askLocal(ctx context.Context, header http.Header) (*http.Response, error) {
	body, err := x.readBody()
	if err != nil {
		return nil, err
	}
	req := &http.Request{
		Method: x.r.Method, URL: &url.URL{Path: x.inner.Path, RawQuery: x.r.URL.RawQuery},
		Header: header, Body: http.NoBody, ContentLength: int64(len(body)),
	}
	if len(body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	resp, err := x.Local.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, fmt.Errorf("ask this server: %w", err)
	}
	return resp, nil
}

func (x *exchange) passReply(resp *http.Response) error {
	resp.Header.Del("Audit-Id")
	if target := resp.Header.Get("Location"); strings.HasPrefix(target, "/") {
		resp.Header.Set("Location", x.prefix()+target)
	}
	maps.Copy(x.w.Header(), resp.Header)
	x.begin(resp.StatusCode, "")
	if x.inner.Verb == "watch" {
		if err := x.flush(); err != nil {
			return err
		}
	}
	return relay.Copy(x.w, resp.Body)
}

// prefix returns what the client takes for the server's URL.
func (x *exchange) prefix() string {
	return "/apis/" + site.APIVersion + "/proxying/" + url.PathEscape(x.outer.Name) + "/proxy"
}
