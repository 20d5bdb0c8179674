// Package timeout holds the rules for a request's deadline, which the filters
// apply, and so must a raw stream that carries ordinary requests.
package timeout

import (
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// LastWords is how long a connection stays usable once its request has failed,
// so that the client can be told why.
const LastWords = time.Second

// Of returns the server's bound, or the client's ?timeout= if that is shorter. A
// negative bound is none. Its error is a 400.
func Of(query url.Values, bound time.Duration) (time.Duration, error) {
	text := query.Get("timeout")
	if text == "" {
		return bound, nil
	}
	asked, err := time.ParseDuration(text)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid timeout %q in the URL; give a duration such as 30s", text))
	}
	if asked > 0 && (asked < bound || bound < 0) {
		return asked, nil
	}
	return bound, nil
}
