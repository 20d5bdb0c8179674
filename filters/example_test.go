package filters_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/outrigger-project/outrigger/filters"
	"github.com/outrigger-project/outrigger/filters/request"
)

// The chain works in front of any handler, with no server from core.
func ExampleChain() {
	users := map[string]*request.User{"Bearer kX3vQ9": {Name: "viewer"}}
	handler, err := filters.Chain(filters.Config{
		Authenticate: func(r *http.Request) (*request.User, error) {
			if user := users[r.Header.Get("Authorization")]; user != nil {
				return user, nil
			}
			return nil, errors.New("unknown token")
		},
		Authorize: func(_ context.Context, access filters.Access) (filters.Decision, error) {
			return filters.Decision{Allowed: access.Verb == "get"}, nil
		},
	}, http.NotFoundHandler())
	if err != nil {
		log.Panic(err)
	}

	for _, try := range [][2]string{{"GET", "guess"}, {"DELETE", "kX3vQ9"}, {"GET", "kX3vQ9"}} {
		req, reply := httptest.NewRequest(try[0], "/api/v1/namespaces/default/secrets/key", nil), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer "+try[1])
		handler.ServeHTTP(reply, req)
		fmt.Println(try, reply.Code)
	}
	// Output:
	// [GET guess] 401
	// [DELETE kX3vQ9] 403
	// [GET kX3vQ9] 404
}

// Each filter also works alone. Here a handler asks for one more right than its path takes.
func ExampleAuthorizer_Require() {
	authenticate := func(*http.Request) (*request.User, error) { return &request.User{Name: "ann"}, nil }
	authorize := filters.Authorizer(func(_ context.Context, access filters.Access) (filters.Decision, error) {
		return filters.Decision{Allowed: access.Resource != "secrets"}, nil
	})
	export := func(w http.ResponseWriter, r *http.Request) {
		secrets := filters.Access{User: request.UserFrom(r.Context()), Verb: "list", Resource: "secrets"}
		if err := authorize.Require(r.Context(), secrets); err != nil {
			fmt.Println(err)
			request.Fail(w, err)
		}
	}
	handler := filters.Authentication(authenticate)(filters.Authorization(authorize)(http.HandlerFunc(export)))

	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/export", nil))
	fmt.Println(reply.Code)
	// Output:
	// secrets is forbidden: User "ann" cannot list resource "secrets" in API group "" at the cluster scope
	// 403
}
