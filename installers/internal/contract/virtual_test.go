package contract

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const buoys = api + "/buoys"

func (s *suite) virtualKindsServeTheirVerbs(t *testing.T) {
	var served metav1.APIResourceList
	must(t, s.admin.Call(t.Context(), "GET", api, nil, &served))
	for name, want := range map[string]string{"tides": "[get list]", "buoys": "[create delete get list patch update watch]", "boats/hail": "[create]"} {
		if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == name && fmt.Sprint(r.Verbs) == want }) {
			t.Errorf("discovery lacks %s with the verbs %s", name, want)
		}
	}

	s.expect(t, call{path: api + "/tides/high"}, 200, `"kind":"Tide"`, `"height":3`)
	s.expect(t, call{path: api + "/tides/neap"}, 404, `neap\" not found`)
	s.expect(t, call{path: api + "/tides?labelSelector=!wet", accept: asTable}, 200, `"rows":[{"cells":["low",0]`)
	s.expect(t, call{method: "DELETE", path: api + "/tides/high"}, 405)

	s.expect(t, post(buoys, "north", "{colour: blue}"), 422, "Unsupported value")
	s.expect(t, post(buoys, "north", "{colour: plaid}"), 422, "spec: Invalid value: nobody could see it")
	s.expect(t, post(buoys+"?dryRun=All", "north", "{}"), 201)
	s.expect(t, call{path: buoys + "/north"}, 404)
	s.expect(t, post(buoys, "north", "{}"), 201, `"colour":"red"`)
	s.expect(t, call{method: "PATCH", path: buoys + "/north", body: `{"spec":{"colour":"green"}}`}, 200)
	s.expect(t, call{path: buoys + "/north"}, 200, `"colour":"green"`)
	s.expect(t, call{method: "DELETE", path: buoys + "/north"}, 200)
	s.expect(t, call{method: "DELETE", path: buoys + "/north"}, 404)
}

func (s *suite) virtualKindsHaveNamespacesAndVersions(t *testing.T) {
	const notices = "/namespaces/default/notices"
	s.expect(t, call{path: api + "/notices"}, 200, `"kind":"NoticeList"`, `"words":"for all"`)
	s.expect(t, call{path: api + notices + "/today"}, 200, `"words":"for default"`)
	s.expect(t, call{path: api + "beta1" + notices}, 200, `"entry":"for default"`)
	s.expect(t, post(api+"beta1"+notices, "gale", "{entry: stay in}"), 201, `"entry":"stay in, default"`)
	s.expect(t, call{method: "POST", path: api + notices, body: `{"metadata":{"generateName":"gale-"},"spec":{"words":"stay in"}}`}, 201, `"name":"gale-`)
	s.expect(t, post(api+notices+"?dryRun=All", "gale", "{words: stay in}"), 400, "dry")
}

func (s *suite) virtualKindsCanBeWatched(t *testing.T) {
	ctx, client, done := t.Context(), s.buoys().Client(s.admin), errors.New("done")
	s.expect(t, post(buoys, "south", "{}"), 201)
	var seen []string
	err := client.Watch(ctx, func(change watch.EventType, b *buoy) (err error) {
		seen = append(seen, fmt.Sprint(change, " ", b.Name))
		switch change {
		case watch.Added:
			b.Spec.Colour = "green"
			_, err = client.Update(ctx, b)
		case watch.Modified:
			err = client.Delete(ctx, b.Name)
		default:
			err = done
		}
		return err
	})
	if want := []string{"ADDED south", "MODIFIED south", "DELETED south"}; !errors.Is(err, done) || !slices.Equal(seen, want) {
		t.Errorf("Watch = %v after %q, want %q", err, seen, want)
	}
	s.awaitNote(t, "watches", "ended")
	s.expect(t, call{path: buoys + "?watch=true&resourceVersion=999"}, 200, `"type":"ERROR"`, `"code":410`)
}

func (s *suite) subresourcesAnswer(t *testing.T) {
	s.expect(t, post(boats, "argo", "{skipper: Jason}"), 201)
	for _, path := range []string{boats, oldBoats} {
		s.expect(t, post(path+"/argo/hail", "argo", "{words: ahoy}"), 201, `"kind":"Hail"`, "default/argo hears ahoy")
	}
	s.expect(t, post(boats+"/argo/hail", "argo", `{words: ""}`), 422, "spec.words")

	for _, path := range []string{boats + "/ghost", oldBoats + "/ghost"} {
		for _, c := range []call{post(path+"/hail", "ghost", "{words: ahoy}"), {path: path + "/logbook"}, {path: path + "/radio"}, {path: path + "/radio/16"}} {
			s.expect(t, c, 404, `"name":"ghost"`, `"kind":"boats"`)
		}
	}
}

func (s *suite) subresourcesServeTheirVerbs(t *testing.T) {
	const logbook = boats + "/endeavour/logbook"
	s.expect(t, post(boats, "endeavour", "{skipper: Cook}"), 201)
	s.expect(t, send("PUT", logbook, "metadata: {name: endeavour}, spec: {entry: calm}"), 200)
	s.expect(t, call{path: logbook}, 200, `"kind":"Logbook"`, `"entry":"calm"`)
	s.expect(t, call{method: "PATCH", path: logbook, body: `{"spec":{"entry":"land"}}`}, 200, `"entry":"land"`)
	s.expect(t, call{method: "DELETE", path: logbook}, 200)
	s.expect(t, call{path: logbook}, 200, `"entry":""`)
	s.expect(t, post(logbook, "endeavour", "{entry: a}"), 405)
}

func (s *suite) subresourcesUpgrade(t *testing.T) {
	s.expect(t, post(boats, "faraday", "{skipper: a}"), 201)
	s.grant(t, "morse", "boats/telegraph")
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.server.URL()+boats+"/faraday/telegraph", nil)
	must(t, err)
	// Go's client falls back to HTTP/1 for this protocol's name alone.
	req.Header = http.Header{"Authorization": {"Bearer " + tokenPrefix + "morse"}, "Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	resp, err := s.server.HTTPClient().Do(req)
	must(t, err)
	defer resp.Body.Close()
	wire, ok := resp.Body.(io.ReadWriter)
	if !ok {
		t.Fatalf("the reply is %s, want 101", resp.Status)
	}
	fmt.Fprintln(wire, "...---...")
	if echo, err := bufio.NewReader(wire).ReadString('\n'); echo != "...---...\n" {
		t.Errorf("the echo is %q, %v", echo, err)
	}
}

func (s *suite) subresourcesStream(t *testing.T) {
	s.expect(t, post(boats, "titanic", "{skipper: Smith}"), 201)
	s.grant(t, "marconi", "boats/radio")
	for _, user := range []string{"marconi", ""} {
		talk := s.converse(t, call{user: user, path: boats + "/titanic/radio"}, "titanic here")
		talk.say("cqd", "CQD")
		talk.say("sos", "SOS")
		talk.hangUp()
	}
}

// conversation is a request whose lines are answered one by one.
type conversation struct {
	t       *testing.T
	mouth   io.WriteCloser
	answers *bufio.Scanner
}

func (s *suite) converse(t *testing.T, c call, greeting string) conversation {
	t.Helper()
	body, mouth := io.Pipe()
	c.method = http.MethodPost
	resp := s.open(t, c, body)
	t.Cleanup(func() { resp.Body.Close() })
	talk := conversation{t, mouth, bufio.NewScanner(resp.Body)}
	talk.hear(greeting)
	return talk
}

func (c conversation) hear(want string) {
	c.t.Helper()
	if c.answers.Scan(); c.answers.Text() != want || c.answers.Err() != nil {
		c.t.Fatalf("heard %q, %v; want %q", c.answers.Text(), c.answers.Err(), want)
	}
}

func (c conversation) say(line, answer string) {
	c.t.Helper()
	fmt.Fprintln(c.mouth, line)
	c.hear(answer)
}

func (c conversation) hangUp() {
	c.t.Helper()
	must(c.t, c.mouth.Close())
	c.hear("")
}
