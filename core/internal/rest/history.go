package rest

import (
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/history"
)

// wantsHistory reports whether a read asks for an object's history. That is a parameter
// and no subresource, so that every authorizer judges it as the get that it amounts to.
func (x *exchange) wantsHistory() bool {
	info := x.info
	reads := info.Verb == "get" || info.Verb == "list" || info.Verb == "watch"
	return reads && info.Subresource == "" && info.Query.Has("history") && info.Query.Get("history") != "false"
}

func (x *exchange) history(ctx context.Context) error {
	info := x.info
	if value := info.Query.Get("history"); value != "true" {
		return apierrors.NewBadRequest(fmt.Sprintf("history is %q; it must be true or false", value))
	}
	if info.Verb != "get" {
		return apierrors.NewBadRequest("a list or a watch has no history; ask at the path of one object")
	}
	refusal := x.require(ctx, "get", "") // an earlier object of this name is shown only to those who may get any
	if refusal != nil && !apierrors.IsForbidden(refusal) {
		return refusal
	}
	found, err := x.History.Read(ctx, history.Query{Ref: x.ref, UID: types.UID(info.Query.Get("uid")), Deleted: refusal == nil})
	if err != nil {
		return err
	}
	return x.send(http.StatusOK, func(dst []byte) ([]byte, error) { return appendMarshaled(dst, found) })
}
