package filters

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
)

// Authenticator returns who sent a request, or nil if it has no credentials. An
// apierrors error, such as a 503 from a source that is down, reaches the client
// as it is. Any other error means bad credentials, and the client learns no more.
type Authenticator func(*http.Request) (*request.User, error)

// Authentication sets Info.User, to system:anonymous if the request has no
// credentials, and answers 401 to bad ones. It removes the Authorization header
// from the request, so that no handler can pass a token on.
func Authentication(authenticate Authenticator) Filter {
	anonymous := identity.Complete(&request.User{Name: request.Anonymous})
	return func(next http.Handler) http.Handler {
		return withInfo(func(w http.ResponseWriter, r *http.Request, info *request.Info) {
			user, err := authenticate(r)
			if err == nil && user != nil && user.Name == "" {
				err = errors.New("the user has no name")
			}
			if err != nil {
				refuseCredentials(w, r, err)
				return
			}
			info.User = anonymous
			if user != nil {
				info.User = identity.Complete(user)
			}
			delete(r.Header, "Authorization")
			next.ServeHTTP(w, r)
		})
	}
}

func refuseCredentials(w http.ResponseWriter, r *http.Request, err error) {
	var status apierrors.APIStatus
	switch {
	case errors.As(err, &status):
	case r.Context().Err() != nil: // a 401 would make the client discard good credentials
		err = r.Context().Err()
	default:
		err = apierrors.NewUnauthorized("Unauthorized")
	}
	if apierrors.IsUnauthorized(err) {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	request.Fail(w, err)
}
