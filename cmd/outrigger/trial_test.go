package main

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// fate is what a link does with a request.
type fate int

const (
	delivered fate = iota
	requestLost
	replyLost
)

// over returns the appliance behind a link that asks decide about each request, one at a time.
func (a appliance) over(decide func(r *http.Request) fate) appliance {
	a.t.Helper()
	target, err := url.Parse(a.URL())
	if err != nil {
		a.t.Fatal(err)
	}
	proxy := httputil.ReverseProxy{Transport: a.transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	var turn sync.Mutex
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		switch decide(r) {
		case delivered:
			proxy.ServeHTTP(w, r)
			return
		case replyLost:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		panic(http.ErrAbortHandler)
	}))
	a.t.Cleanup(link.Close)
	a.kubeconfig = a.file("link.kubeconfig", "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters: [{name: a, cluster: {server: '"+link.URL+"'}}]")
	return a
}

// fromFirstWrite gives the first write and the requests after it these fates, and delivers all others.
func fromFirstWrite(fates ...fate) func(*http.Request) fate {
	begun := false
	return func(r *http.Request) (next fate) {
		if begun = begun || r.Method != http.MethodGet; begun && len(fates) > 0 {
			next, fates = fates[0], fates[1:]
		}
		return next
	}
}

func TestConfirm_KeepsWhatRevertTakesBack(t *testing.T) {
	a := newAppliance(t)
	a.expect(1, "confirm", "you have no change set on trial")
	a.file("a.yaml", configMap("a", "k: kept"))
	a.expect(0, "apply -f ./a.yaml --confirm-within 1h --name first", `created\nchange set first is on trial, and is reverted in \S+ unless you run: outrigger confirm first\n$`)
	a.file("b.yaml", configMap("a", "k: dropped"))
	a.expect(1, "apply -f ./b.yaml", `b.yaml:1: .*on trial in change set "first"`)
	a.expect(0, "confirm", "change set first was confirmed")
	a.expect(0, "confirm first", "was confirmed")
	a.expect(0, "confirm changeset.outrigger.io/first", "change set first was confirmed")
	a.expect(1, "confirm changeset/", "NAME is empty")
	a.expect(1, "revert first", "confirmed")
	a.expect(1, "apply -f ./b.yaml --name first", "there is a change set first already")

	a.expect(0, "apply -f ./b.yaml --confirm-within 1h --name second", "updated")
	a.expect(0, "revert", "change set second was reverted")
	a.expect(1, "confirm", "your last, second, was reverted")
	a.expect(1, "confirm second", "reverted")
	a.expect(1, "confirm third", `no change set "third"`)
	a.expect(0, "apply -f ./a.yaml", "unchanged")
}

func TestConfirm_GuessesOnlyTheCallersOneTrial(t *testing.T) {
	a := newAppliance(t)
	ann := a.as("ann", "create, patch")
	ann.apply("--confirm-within 1h --name anns", configMap("a", ""))
	a.expect(1, "confirm", "you have no change set on trial")
	a.apply("--confirm-within 1h --name b", configMap("b", ""))
	a.apply("--confirm-within 1h --name c", configMap("c", ""))
	a.expect(1, "confirm", "name one of b, c\n")
	ann.expect(1, "revert b", `no change set "b" that you may see`)
	a.expect(0, "revert anns", "was reverted")
}

func TestApply_WaitsUntilReady(t *testing.T) {
	a := newAppliance(t)
	a.file("dim.yaml", lamp("mast", 25))
	a.expect(0, "apply -f ./dim.yaml --revert-unless-ready=1h", `change set \S+ was confirmed`)
	a.file("bright.yaml", lamp("mast", 500))
	a.expect(exitReverted, "apply -f ./bright.yaml --revert-unless-ready=1s", `change set \S+ was reverted, .*Ready`)
	a.expect(0, "apply -f ./dim.yaml", "unchanged")

	a.file("dim.yaml", lamp("mast", 30))
	a.expect(0, "apply -f ./dim.yaml --revert-unless-ready --confirm-within 1h", `unless you run: outrigger confirm`)
	a.expect(0, "confirm", "was confirmed")
}

func TestApply_OutlastsALinkThatComesBack(t *testing.T) {
	for name, fates := range map[string][]fate{
		"the request is lost":      {requestLost},
		"the reply is lost":        {replyLost, requestLost},
		"the second reply is lost": {requestLost, delivered, replyLost},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAppliance(t)
			a.file("a.yaml", configMap("a", "k: v"))
			words := strings.Fields(a.over(fromFirstWrite(fates...)).expect(0, "apply -f ./a.yaml --confirm-within 1h", `"default/a" created\n.*is on trial`))
			a.over(fromFirstWrite(replyLost)).expect(0, "confirm "+words[len(words)-1], "trying again\n.*was confirmed")
		})
	}
}

func TestApply_LearnsOfARevertThatMendsTheLink(t *testing.T) {
	a := newAppliance(t)
	a.file("a.yaml", lamp("mast", 500))
	sent := false
	a.over(func(r *http.Request) fate {
		if sent && strings.Contains(a.get("/apis/outrigger.io/v1/changesets/cut"), "OnTrial") {
			return requestLost
		}
		sent = sent || r.Method == http.MethodPost
		return delivered
	}).expect(exitReverted, "apply -f ./a.yaml --revert-unless-ready=1s --name cut", "change set cut was reverted")
}

func TestApply_SaysWhatItDoesNotKnowWhenInterrupted(t *testing.T) {
	a := newAppliance(t)
	for wantOnTrial, lastHeard := range map[bool]string{false: http.MethodPost, true: http.MethodGet} {
		ctx, interrupt := context.WithCancel(t.Context())
		dead := a.over(func(r *http.Request) fate {
			if r.Method != lastHeard {
				return delivered
			}
			interrupt()
			return requestLost
		})
		var out strings.Builder
		cmd := applyCommand()
		cmd.SetOut(&out)
		cmd.SetErr(&out)
		cmd.SetArgs([]string{"-f", a.file("a.yaml", lamp("mast", 500)), "--revert-unless-ready=1h", "--kubeconfig", dead.kubeconfig})
		err := cmd.ExecuteContext(ctx)
		_, name, _ := strings.Cut(out.String(), "to see, run: kubectl get changeset ")
		if !errors.Is(err, exitError(exitUnknown)) || name == "" {
			t.Fatalf("apply = %v, want an unknown outcome:\n%s", err, &out)
		}
		if set := a.get("/apis/outrigger.io/v1/changesets/" + strings.Fields(name)[0]); strings.Contains(set, "OnTrial") != wantOnTrial {
			t.Errorf("interrupted in a %s, the set is %s", lastHeard, set)
		}
	}
}
