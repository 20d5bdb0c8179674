package wire

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/apierr"
	"github.com/outrigger-project/outrigger/plugins/internal/pb"
)

func TestError_MeansTheSameOnTheOtherSide(t *testing.T) {
	path := field.NewPath("spec", "mtu")
	for _, sent := range []error{
		errors.New("plain"),
		fmt.Errorf("wrapped: %w", apierrors.NewNotFound(schema.GroupResource{Resource: "clocks"}, "lan")),
		fmt.Errorf("slow: %w", context.DeadlineExceeded),
		context.Canceled,
		field.Invalid(path, 70000, "too large"),
		field.Invalid(path, struct{ B, A string }{"b", "a"}, "odd"),
		errors.Join(field.Required(path, ""), errors.New("and more")),
		field.ErrorList{field.NotSupported(path, "x", []string{"y"}), field.Forbidden(path, "no")}.ToAggregate(),
	} {
		meaning := func(err error) []any {
			return []any{err.Error(), request.StatusOf(err), fmt.Sprint(apierr.Fields(err)), apierr.HasStatus(err)}
		}
		if diff := cmp.Diff(meaning(sent), meaning(DecodeError(EncodeError(sent)))); diff != "" {
			t.Errorf("%v:\n%s", sent, diff)
		}
	}
}

func TestCaller_CarriesEveryFieldOfARequest(t *testing.T) {
	user := &request.User{Name: "ann", UID: "1", Groups: []string{"staff"}, Extra: map[string][]string{"k": {"v"}}}
	sent := &request.Info{User: user, Impersonator: user, Query: url.Values{"a": {"b c", "\xff"}}, LongRunning: true}
	for f, value := range reflect.ValueOf(sent).Elem().Fields() {
		if f.Type.Kind() == reflect.String {
			value.SetString(f.Name)
		} else if f.IsExported() && value.IsZero() {
			t.Fatalf("Info has a new field, %s; add it to the protocol", f.Name)
		}
	}
	header, err := EncodeRequest(&pb.Request{Caller: EncodeCaller(sent, "handle")})
	if err != nil {
		t.Fatal(err)
	}
	req, err := DecodeRequest(header)
	if diff := cmp.Diff(sent, DecodeCaller(req.GetCaller()), cmpopts.IgnoreUnexported(request.Info{})); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
