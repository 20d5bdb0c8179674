package filters

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/rs/cors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/filters/request"
)

// CORS lets web pages from the given origins call the API, with credentials. A
// pattern is an origin, such as https://console.example.com, or a regular
// expression for a whole one, such as https://[a-z]+\.example\.com. As in
// Kubernetes, an expression may start at the "//" and end at the port's colon.
//
// With no patterns it sends no CORS headers. Either way it refuses other origins'
// writes and WebSockets that carry a client certificate, since a browser attaches
// one unasked.
func CORS(patterns []string) (Filter, error) {
	var allowed origins
	for _, pattern := range patterns {
		compiled, err := compileOrigin(strings.TrimSpace(pattern))
		if err != nil {
			return nil, fmt.Errorf("allow CORS origin %#q: %w", pattern, err)
		}
		allowed = append(allowed, compiled)
	}
	if len(allowed) == 0 {
		return allowed.refuseForgery, nil
	}
	headers := cors.New(cors.Options{
		AllowOriginFunc:  allowed.match,
		AllowCredentials: true,
		AllowedMethods: []string{
			http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
		},
		AllowedHeaders: []string{
			"Accept", "Accept-Encoding", "Authorization", "Content-Length", "Content-Type",
			"If-Match", "If-Modified-Since", "If-None-Match",
			impersonateUser, impersonateGroup, impersonateUID, "X-CSRF-Token", "X-Requested-With",
		},
		ExposedHeaders: []string{"Audit-Id", "Date", "ETag", "Retry-After", "Warning"},
	})
	return func(next http.Handler) http.Handler { return headers.Handler(allowed.refuseForgery(next)) }, nil
}

type origins []*regexp.Regexp

func compileOrigin(pattern string) (*regexp.Regexp, error) {
	bare := regexp.MustCompile(`\\|\[[^]]*\]`).ReplaceAllString(pattern, "") // no escapes, no character classes
	switch {
	case strings.Contains(strings.ReplaceAll(pattern, `\`, ""), "/*"):
		return nil, errors.New(`"*" is no wildcard here; write a regular expression, as in https://[a-z]+\.example\.com`)
	case !strings.Contains(bare, "//"), strings.Contains(strings.ReplaceAll(bare, "//", ""), "/"):
		return nil, errors.New("write a scheme and a host and no path, as in https://console.example.com")
	}
	// In a plain origin, a dot must not match any character.
	if regexp.MustCompile(`(?i)^([a-z-]+:)?//([a-z0-9._-]+|\[[0-9a-f.]*:[0-9a-f:.]*\])(:[0-9]+)?$`).MatchString(pattern) {
		pattern = regexp.QuoteMeta(withoutDefaultPort(pattern))
	}
	if _, err := regexp.Compile(pattern); err != nil { // alone, so that it cannot close the group below
		return nil, err
	}
	compiled, err := regexp.Compile(`(?i)^(?:` + pattern + `)$`)
	if err != nil {
		return nil, err
	}
	for _, port := range append(regexp.MustCompile(`:[0-9]+`).FindAllString(pattern, -1), "", ":8443") {
		if slices.ContainsFunc([]string{"https://stranger.invalid" + port, "http://stranger.invalid" + port}, origins{compiled}.match) {
			return nil, errors.New("it would let every site act as its visitors; name the hosts that you trust")
		}
	}
	return compiled, nil
}

// withoutDefaultPort spells an origin as browsers do.
func withoutDefaultPort(origin string) string {
	switch scheme, _, _ := strings.Cut(strings.ToLower(origin), ":"); scheme {
	case "https":
		return strings.TrimSuffix(origin, ":443")
	case "http":
		return strings.TrimSuffix(origin, ":80")
	}
	return origin
}

func (o origins) match(origin string) bool {
	start := strings.Index(origin, "//")
	if start < 0 {
		return false
	}
	end := len(origin)
	if portless := strings.TrimRight(origin, "0123456789"); strings.HasSuffix(portless, ":") {
		end = len(portless)
	}
	return slices.ContainsFunc(o, func(pattern *regexp.Regexp) bool {
		return slices.ContainsFunc([]string{origin, origin[start:], origin[:end], origin[start:end]}, pattern.MatchString)
	})
}

func (o origins) refuseForgery(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 && protection.Check(upgradeAsWrite(r)) != nil && !o.match(r.Header.Get("Origin")) {
			request.Fail(w, apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf(
				"a page from %q may not use a client certificate here; add it to the allowed CORS origins", r.Header.Get("Origin"))))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// upgradeAsWrite keeps an upgrade from passing as the harmless GET that it is sent as.
func upgradeAsWrite(r *http.Request) *http.Request {
	if r.Header.Get("Upgrade") == "" {
		return r
	}
	write := *r
	write.Method = http.MethodPost
	return &write
}
