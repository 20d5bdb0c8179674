package httpserver

import "net/http"

// withStack gives a request's goroutine, which HTTP/2 starts afresh, the stack that it
// will need. Growing it step by step, deep in the handlers, costs a tenth of a request.
func withStack(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			growStack[[8 << 10]byte](0)
		} else {
			growStack[[16 << 10]byte](0)
		}
		next.ServeHTTP(w, r)
	})
}

// growStack makes the runtime pick a stack of twice the frame's size. Given zero, it
// does not touch the frame.
//
//go:noinline
func growStack[Frame [8 << 10]byte | [16 << 10]byte](i int) byte {
	if i == 0 {
		return 0
	}
	var frame Frame
	return frame[i]
}
