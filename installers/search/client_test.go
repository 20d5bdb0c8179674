package search_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

const asTable = "application/json;as=Table;v=v1;g=meta.k8s.io"

// client speaks plain HTTP. Bodies are written as the inside of a YAML flow mapping.
type client struct {
	t          *testing.T
	http       *http.Client
	url, token string
	header     http.Header
}

func (c client) with(name, value string) client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
	return c
}

func (c client) open(method, path, contentType, body string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	c.t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = c.with("Authorization", "Bearer "+c.token).with("Content-Type", contentType).header
	return c.http.Transport.RoundTrip(req)
}

func (c client) send(method, path, contentType, body string) reply {
	c.t.Helper()
	resp, err := c.open(method, path, contentType, body)
	if err != nil {
		c.t.Fatalf("%s %s: %v", method, path, err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		c.t.Fatalf("%s %s: %v", method, path, err)
	}
	return c.replyOf(method+" "+path, resp, text)
}

func (c client) replyOf(origin string, resp *http.Response, text []byte) reply {
	r := reply{t: c.t, origin: origin, code: resp.StatusCode, header: resp.Header, text: string(text)}
	_ = kjson.Unmarshal(text, &r.object) // checks fail on what is missing
	return r
}

func (c client) json(fields string) string {
	c.t.Helper()
	text, err := yaml.YAMLToJSON([]byte("{" + strings.ReplaceAll(fields, "\t", " ") + "}"))
	if err != nil {
		c.t.Fatalf("parse %s: %v", fields, err)
	}
	return string(text)
}

func (c client) get(path string) reply {
	c.t.Helper()
	return c.send(http.MethodGet, path, "", "")
}

func (c client) post(path, fields string) reply {
	c.t.Helper()
	return c.send(http.MethodPost, path, "application/json", c.json(fields))
}

func (c client) put(path, text string) reply {
	c.t.Helper()
	return c.send(http.MethodPut, path, "application/json", text)
}

func (c client) merge(path, fields string) reply {
	c.t.Helper()
	return c.send(http.MethodPatch, path, "application/merge-patch+json", c.json(fields))
}

func (c client) delete(path string) reply {
	c.t.Helper()
	return c.send(http.MethodDelete, path, "", "")
}

func (c client) tryApply(path, fields string) reply {
	c.t.Helper()
	return c.send(http.MethodPatch, path+"?fieldManager=test&force=true", "application/apply-patch+yaml", c.json(fields))
}

func (c client) apply(path, fields string) {
	c.t.Helper()
	if r := c.tryApply(path, fields); r.code != http.StatusCreated {
		r.is(http.StatusOK)
	}
}

// reply is an answer or an event. Its checks end the test when they fail.
type reply struct {
	t            *testing.T
	origin, text string
	code         int
	header       http.Header
	object       any
}

func (r reply) require(ok bool, format string, args ...any) reply {
	r.t.Helper()
	if !ok {
		r.t.Fatalf("%s: %s\n%d %q\n%.2000s", r.origin, fmt.Sprintf(format, args...), r.code, r.warnings(), r.text)
	}
	return r
}

func (r reply) is(code int) reply {
	r.t.Helper()
	return r.require(r.code == code, "want %d", code)
}

// fails checks for a Status whose message holds text.
func (r reply) fails(code int, text string) reply {
	r.t.Helper()
	return r.is(code).has("Status", "kind").require(strings.Contains(r.string("message"), text), "want a message with %q", text)
}

func (r reply) value(path ...string) any {
	v := r.object
	for _, step := range path {
		switch parent := v.(type) {
		case map[string]any:
			v = parent[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(parent) {
				v = parent[i]
				continue
			}
			return nil
		default:
			return nil
		}
	}
	return v
}

func (r reply) string(path ...string) string {
	if v := r.value(path...); v != nil {
		return fmt.Sprint(v)
	}
	return ""
}

func (r reply) has(want string, path ...string) reply {
	r.t.Helper()
	return r.require(r.string(path...) == want, "%v is %q, want %q", path, r.string(path...), want)
}

func (r reply) each(path ...string) (parts []reply) {
	list, _ := r.value(path...).([]any)
	for _, r.object = range list {
		parts = append(parts, r)
	}
	return parts
}

func (r reply) rv() string { return r.string("metadata", "resourceVersion") }

func (r reply) version() token.Version {
	r.t.Helper()
	version, err := token.ParseVersion(r.rv())
	r.require(err == nil, "%v", err)
	return version
}

// id is like east:a.
func (r reply) id() string {
	return r.string("metadata", "annotations", source) + ":" + r.string("metadata", "name")
}

func (r reply) ids() (ids []string) {
	for _, item := range r.each("items") {
		ids = append(ids, item.id())
	}
	return ids
}

func (r reply) lists(want string) reply {
	r.t.Helper()
	got := strings.Join(r.is(http.StatusOK).ids(), " ")
	return r.require(got == want && r.value("items") != nil, "it lists %q, want %q", got, want)
}

func (r reply) warnings() (texts []string) {
	warnings, _ := utilnet.ParseWarningHeaders(r.header["Warning"])
	for _, warning := range warnings {
		texts = append(texts, warning.Text)
	}
	return texts
}

// warns checks that there is one warning for each of texts, which holds it.
func (r reply) warns(texts ...string) reply {
	r.t.Helper()
	got := r.warnings()
	r.require(len(got) == len(texts), "want %d warnings", len(texts))
	for i, text := range texts {
		r.require(strings.Contains(got[i], text), "want a warning with %q", text)
	}
	return r
}

// stream is an open watch.
type stream struct {
	reply
	events *json.Decoder
}

func (c client) watch(path, query string) stream {
	c.t.Helper()
	resp, err := c.open(http.MethodGet, path+"?watch=true&"+query, "", "")
	if err != nil {
		c.t.Fatalf("watch %s: %v", path, err)
	}
	c.t.Cleanup(func() { _ = resp.Body.Close() })
	return stream{c.replyOf("watch "+path, resp, nil).is(http.StatusOK), json.NewDecoder(resp.Body)}
}

// next returns the object of the next event, which must be of the given type.
func (s stream) next(kind string) reply {
	s.t.Helper()
	var text json.RawMessage
	err := s.events.Decode(&text)
	s.text = string(text)
	s.require(err == nil && kjson.Unmarshal(text, &s.object) == nil, "want an event, got %v", err).has(kind, "type")
	s.object = s.value("object")
	return s.reply
}

func (s stream) sees(kind, id string) reply {
	s.t.Helper()
	event := s.next(kind)
	return event.require(event.id() == id, "want %s", id)
}

func (s stream) ends() {
	s.t.Helper()
	var text json.RawMessage
	err := s.events.Decode(&text)
	s.require(errors.Is(err, io.EOF), "want its end, got %s, %v", text, err)
}

func (s stream) expires(text string) {
	s.t.Helper()
	status := s.next("ERROR").has("410", "code")
	status.require(strings.Contains(status.string("message"), text), "want a message with %q", text)
	s.ends()
}
