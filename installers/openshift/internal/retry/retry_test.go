package retry

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
)

func conflict(causes ...metav1.StatusCause) error {
	err := apierrors.NewConflict(schema.GroupResource{Resource: "builds"}, "web-1", errors.New("not now"))
	err.ErrStatus.Details.Causes = causes
	return err
}

func TestOnConflict_RepeatsOnlyWhatARaceHasLost(t *testing.T) {
	for name, tc := range map[string]struct {
		err  error
		want int
	}{
		"a success":        {nil, 1},
		"another failure":  {errors.New("no room"), 1},
		"a race":           {conflict(), attempts},
		"a final conflict": {Final(conflict()), 1},
		"a trial":          {conflict(metav1.StatusCause{Type: "OnTrial"}), 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			err := OnConflict(t.Context(), func() error { calls++; return tc.err })
			if calls != tc.want || (err == nil) != (tc.err == nil) {
				t.Errorf("%s: %v after %d attempts, want %d", name, err, calls, tc.want)
			}
		})
	}
}

func TestObserving_ComesBackAfterAConflict(t *testing.T) {
	failure := errors.New("no room")
	for name, tc := range map[string]struct{ err, want error }{
		"a success":       {nil, nil},
		"another failure": {failure, failure},
		"a race":          {conflict(), installers.ObserveAgain(racePause)},
		"a trial":         {fmt.Errorf("cancel: %w", conflict(metav1.StatusCause{Type: "OnTrial"})), installers.ObserveAgain(trialPause)},
	} {
		changed := Observing(func(context.Context, string, string) error { return tc.err })
		if got := changed(t.Context(), "shop", "web-1"); !errors.Is(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
