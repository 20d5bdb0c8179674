package filters

import (
	"context"
	"errors"
	"net/http"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/identity"
	"github.com/outrigger-project/outrigger/internal/standing"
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
			identify := Authenticator.once
			if info.LongRunning {
				identify = Authenticator.lasting
			}
			user, err := identify(authenticate, r)
			if err != nil {
				if apierrors.IsUnauthorized(err) {
					w.Header().Set("WWW-Authenticate", "Bearer")
				}
				request.Fail(w, err)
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

// once returns an error that the client may see.
func (authenticate Authenticator) once(r *http.Request) (*request.User, error) {
	user, err := authenticate(r)
	switch {
	case err == nil && (user == nil || user.Name != ""):
		return user, nil
	case isStatus(err):
		return nil, err
	case r.Context().Err() != nil: // a 401 would make the client discard good credentials
		return nil, r.Context().Err()
	}
	return nil, apierrors.NewUnauthorized("Unauthorized")
}

// lasting is once for a stream, which ends when its credentials stand for another
// user, for other groups, or for nobody.
func (authenticate Authenticator) lasting(r *http.Request) (first *request.User, err error) {
	kept, known := r.Clone(r.Context()), false
	err = standing.Check(r.Context(), func(ctx context.Context) error {
		user, err := authenticate.once(kept.WithContext(ctx))
		if !known {
			first, known = user, true
		} else if err == nil && !reflect.DeepEqual(user, first) {
			err = apierrors.NewUnauthorized("Unauthorized")
		}
		return err
	})
	return first, err
}

func isStatus(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status)
}
