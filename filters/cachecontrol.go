package filters

import "net/http"

// CacheControl keeps replies out of caches, refusals too. A handler whose reply
// may be kept sets the header again.
func CacheControl(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
