package host

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
	"github.com/outrigger-project/outrigger/plugins/internal/wire"
)

// route relays HTTP requests to one of a plugin's handlers. Bodies stream both
// ways, and a connection can be upgraded.
type route struct {
	*supervisor
	function    string
	longRunning bool
	// login marks a route that the operator has made unprotected. Only those see credentials.
	login bool
}

func (r remote) handler(rt route) http.Handler {
	rt.supervisor = r.supervisor
	return when[http.Handler](rt.function, rt)
}

func (rt route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	contain(w.Header())
	how := relayed
	if rt.longRunning {
		how = stream
	}
	req := &pb.Request{Function: rt.function}
	l, err := rt.lease(r.Context(), req, how)
	if err != nil {
		request.Fail(w, err)
		return
	}
	defer l.end()
	header, err := wire.EncodeRequest(req)
	if err != nil {
		request.Fail(w, err)
		return
	}
	// In full duplex, a body that is left unread makes net/http fail the
	// connection's next request. So there must be none, on either hop.
	if rt.longRunning && r.ContentLength != 0 && http.NewResponseController(w).EnableFullDuplex() == nil && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
	proxy := httputil.ReverseProxy{
		Transport:      l.Routes(rt.longRunning),
		FlushInterval:  -1,
		ErrorLog:       slog.NewLogLogger(rt.plugin.log.Handler(), slog.LevelDebug),
		Rewrite:        func(pr *httputil.ProxyRequest) { rt.rewrite(pr, header) },
		ModifyResponse: func(reply *http.Response) error { rt.review(r.Context(), w.Header(), reply.Header); return nil },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			request.Fail(w, l.explainHTTP(r.Context(), err))
		},
	}
	proxy.ServeHTTP(w, r.WithContext(l.ctx))
}

func (l *lease) explainHTTP(ctx context.Context, err error) error {
	var network net.Error
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &network) && network.Timeout():
		return l.tooSlow()
	}
	return l.supervisor.plugin.unavailable(errCutOff)
}

func (rt route) rewrite(pr *httputil.ProxyRequest, encoded string) {
	pr.Out.URL.Scheme, pr.Out.URL.Host = "http", "plugin"
	pr.Out.Close = pr.In.ContentLength != 0
	h := pr.Out.Header
	for key := range h {
		if strings.HasPrefix(key, "Outrigger-") || strings.HasPrefix(key, "Impersonate-") {
			delete(h, key)
		}
	}
	h.Set(wire.HeaderRequest, encoded)
	h.Set(wire.HeaderRemoteAddr, pr.In.RemoteAddr)
	if rt.login {
		return
	}
	h.Del("Authorization")
	h.Del("Cookie")
	// A browser cannot set Authorization on a WebSocket, so its token comes as a subprotocol.
	const protocols = "Sec-Websocket-Protocol"
	offered := strings.Split(strings.Join(h[protocols], ","), ",")
	offered = slices.DeleteFunc(offered, func(p string) bool { return p == "" || strings.Contains(p, "bearer.authorization.k8s.io") })
	if h.Del(protocols); len(offered) > 0 {
		h.Set(protocols, strings.Join(offered, ","))
	}
}

// review edits the headers of a plugin's reply, which are about to be added to ours.
func (rt route) review(ctx context.Context, ours, theirs http.Header) {
	for _, escaped := range theirs[wire.HeaderWarning] {
		if text, err := url.QueryUnescape(escaped); err == nil {
			request.Warn(ctx, text)
		}
	}
	contain(theirs)
	for key := range theirs {
		if isServers(key) || key == "Set-Cookie" && !rt.login {
			delete(theirs, key)
		} else if key != "Vary" {
			delete(ours, key)
		}
	}
}

// isServers reports whether a reply's header speaks for the whole origin.
func isServers(key string) bool {
	switch key {
	case "Audit-Id", "Alt-Svc", "Clear-Site-Data", "Service-Worker-Allowed", "Strict-Transport-Security":
		return true
	}
	return strings.HasPrefix(key, "Access-Control-") || strings.HasPrefix(key, "Outrigger-")
}

// contain keeps a plugin's pages from acting in the origin that they share with
// the console. A browser enforces every policy, so the plugin's own can only add.
func contain(h http.Header) {
	const policy = "Content-Security-Policy"
	if !slices.Contains(h[policy], "sandbox") {
		h[policy] = append([]string{"sandbox"}, h[policy]...)
	}
	h.Set("X-Content-Type-Options", "nosniff")
}
