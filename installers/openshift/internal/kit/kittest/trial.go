package kittest

import (
	"net/http"
	"testing"
)

// Trial applies an object, in JSON as for Expect, in a change set that is on trial
// until the test calls confirm.
func (s Server) Trial(t testing.TB, object string) (confirm func()) {
	t.Helper()
	const sets = "/apis/outrigger.io/v1/changesets"
	Expect(t, s.Client(), "POST "+sets, `{'metadata':{'name':'trial'},'spec':{'confirmWithin':'1h','operations':[{'force':true,'apply':`+object+`}]}}`,
		http.StatusCreated, `'phase':'OnTrial'`)
	return func() {
		t.Helper()
		if err := s.Client().Call(t.Context(), http.MethodPost, sets+"/trial/confirm", struct{}{}, nil); err != nil {
			t.Fatal(err)
		}
	}
}
