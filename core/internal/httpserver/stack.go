package httpserver

import "net/http"

// withStack gives a request's goroutine, which HTTP/2 starts afresh, the stack that it
// will need. Growing it step by step, deep in the handlers, costs a tenth of a request.
func withStack(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		growStack(0)
		next.ServeHTTP(w, r)
	})
}

// growStack has a frame that makes the runtime pick 16 KiB, its largest cached size.
//
//go:noinline
func growStack(i int) byte {
	var frame [8 << 10]byte
	return frame[i]
}
