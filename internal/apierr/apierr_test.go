package apierr_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/internal/apierr"
)

func TestFields_AreFoundHoweverTheyArePacked(t *testing.T) {
	mtu, port := field.Required(field.NewPath("mtu"), "set it"), field.Forbidden(field.NewPath("port"), "in use")
	plain := errors.New("no link")
	for name, tc := range map[string]struct {
		err  error
		want []string
	}{
		"nil":               {nil, nil},
		"plain":             {plain, nil},
		"plain ones joined": {errors.Join(plain, fmt.Errorf("check: %w", plain)), nil},
		"alone":             {mtu, []string{"mtu=set it"}},
		"wrapped":           {fmt.Errorf("check: %w", mtu), []string{"mtu=set it"}},
		"aggregated":        {field.ErrorList{mtu, port}.ToAggregate(), []string{"mtu=set it", "port=in use"}},
		"all at once": {
			fmt.Errorf("check: %w", errors.Join(plain, field.ErrorList{mtu}.ToAggregate(), errors.Join(port))),
			[]string{"mtu=set it", "port=in use", "object=no link"},
		},
	} {
		var got []string
		for _, err := range apierr.Fields(tc.err) {
			got = append(got, err.Field+"="+err.Detail)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestPlain_ShowsNoValue(t *testing.T) {
	if got, want := apierr.Plain(errors.New("no link")).ErrorBody(), "Invalid value: no link"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHasStatus_HoldsForAPIErrorsAndTimeouts(t *testing.T) {
	for err, want := range map[error]bool{
		apierrors.NewBadRequest("no"):            true,
		context.DeadlineExceeded:                 true,
		context.Canceled:                         true,
		errors.New("no link"):                    false,
		field.Required(field.NewPath("mtu"), ""): false,
	} {
		if apierr.HasStatus(err) != want || apierr.HasStatus(fmt.Errorf("check: %w", err)) != want {
			t.Errorf("HasStatus(%v) is not %t, bare and wrapped", err, want)
		}
	}
	if apierr.HasStatus(nil) {
		t.Error("HasStatus(nil) = true")
	}
}
