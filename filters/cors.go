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
// writes that carry a client certificate, since a browser attaches one unasked.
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
	plain := strings.ReplaceAll(pattern, `\`, "")
	switch {
	case !strings.Contains(plain, "//"), strings.HasSuffix(plain, "/"):
		return nil, errors.New("write a scheme and a host and no path, as in https://console.example.com")
	case strings.Contains(plain, "/*"):
		return nil, errors.New(`"*" is no wildcard here; write a regular expression, as in https://[a-z]+\.example\.com`)
	}
	// In a plain origin, a dot must not match any character.
	if regexp.MustCompile(`(?i)^([a-z-]+:)?//([a-z0-9._-]+|\[[0-9a-f.]*:[0-9a-f:.]*\])(:[0-9]+)?$`).MatchString(pattern) {
		pattern = regexp.QuoteMeta(pattern)
	}
	if _, err := regexp.Compile(pattern); err != nil { // alone, so that it cannot close the group below
		return nil, err
	}
	compiled, err := regexp.Compile(`(?i)^(?:` + pattern + `)$`)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc([]string{"https://stranger.invalid", "http://stranger.invalid"}, origins{compiled}.match) {
		return nil, errors.New("it would let every site act as its visitors; name the hosts that you trust")
	}
	return compiled, nil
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
		if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 && protection.Check(r) != nil && !o.match(r.Header.Get("Origin")) {
			request.Fail(w, apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf(
				"a page from %q may not write with a client certificate; add it to the allowed CORS origins", r.Header.Get("Origin"))))
			return
		}
		next.ServeHTTP(w, r)
	})
}
