package request_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters/request"
)

func TestFail_AnswersWithAStatus(t *testing.T) {
	for name, tc := range map[string]struct {
		err        error
		code       int
		retryAfter string
	}{
		"a wrapped API error":       {fmt.Errorf("get: %w", apierrors.NewBadRequest("<script>")), 400, ""},
		"a request to wait":         {apierrors.NewTooManyRequests("busy", 3), 429, "3"},
		"an ended context":          {fmt.Errorf("get: %w", context.DeadlineExceeded), 504, ""},
		"a connection's deadline":   {os.ErrDeadlineExceeded, 504, ""},
		"a plain error":             {errors.New("broken"), 500, ""},
		"an error without a code":   {&apierrors.StatusError{}, 500, ""},
		"an error that says 200 OK": {&apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusSuccess, Code: 200}}, 500, ""},
	} {
		t.Run(name, func(t *testing.T) {
			reply := httptest.NewRecorder()
			request.Fail(reply, tc.err)
			var got metav1.Status
			if err := json.Unmarshal(reply.Body.Bytes(), &got); err != nil {
				t.Fatal(err)
			}
			if reply.Code != tc.code || int(got.Code) != tc.code || got.Kind != "Status" || got.APIVersion != "v1" || got.Status != metav1.StatusFailure {
				t.Errorf("reply = %d %s, want a failure with the code %d", reply.Code, reply.Body, tc.code)
			}
			if h := reply.Header(); h.Get("Retry-After") != tc.retryAfter || h.Get("Content-Type") != "application/json" || h.Get("X-Content-Type-Options") != "nosniff" {
				t.Errorf("headers = %v, want JSON, nosniff and Retry-After %q", h, tc.retryAfter)
			}
		})
	}
}

func TestInfo_IsAbsentOutsideARequest(t *testing.T) {
	request.Warn(t.Context(), "nobody hears this")
	if info, user := request.From(t.Context()), request.UserFrom(t.Context()); info != nil || user != nil {
		t.Errorf("From = %v and UserFrom = %v, want nil", info, user)
	}
}
