package rest

import (
	"net/http"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

// connects reports whether a request is left to storage's raw stream.
func connects(storage *installers.Storage, info *request.Info) bool {
	return storage.Connect != nil && (info.Rest != "" || !has(storage, info.Verb))
}

// connect hands the request to an installer's handler, which may read while it writes.
func (x *exchange) connect(handler http.Handler) error {
	duplex := http.NewResponseController(x.w).EnableFullDuplex() == nil
	if duplex && x.r.ProtoMajor == 1 && x.r.ContentLength != 0 {
		// If the handler leaves the body unread, net/http fails the connection's next request.
		x.w.Header().Set("Connection", "close")
	}
	handler.ServeHTTP(x.w, x.r)
	return nil
}
