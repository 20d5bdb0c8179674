package wire

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Resource addresses one collection. Where a method takes a name, it may be
// followed by a subresource, as in "a/status".
type Resource struct {
	Client
	APIVersion, Kind, Plural string
	// Path is that of the collection.
	Path string

	query string
}

// Resource addresses a collection; in all namespaces or none, if namespace is empty.
func (c Client) Resource(apiVersion, kind, plural, namespace string) Resource {
	prefix := "/apis/" + apiVersion
	if !strings.Contains(apiVersion, "/") {
		prefix = "/api/" + apiVersion
	}
	if namespace != "" {
		prefix += "/namespaces/" + namespace
	}
	return Resource{Client: c, APIVersion: apiVersion, Kind: kind, Plural: plural, Path: prefix + "/" + plural}
}

// ConfigMaps addresses the kind that most tests use.
func (c Client) ConfigMaps(namespace string) Resource {
	return c.Resource("v1", "ConfigMap", "configmaps", namespace)
}

// Plural returns the name in URLs of a kind with a regular plural.
func Plural(kind string) string { return strings.TrimSuffix(strings.ToLower(kind), "s") + "s" }

// With adds parameters, as in "limit=1&dryRun=All", to every request.
func (r Resource) With(query string) Resource {
	r.query = strings.Trim(r.query+"&"+query, "&")
	return r
}

// Accept sets the media types to ask for.
func (r Resource) Accept(types string) Resource { return r.Via(r.Header("Accept", types)) }

// Via sends the requests through another client.
func (r Resource) Via(c Client) Resource {
	r.Client = c
	return r
}

// Send sends body as it is, to the named object or else to the collection.
func (r Resource) Send(method, name, contentType, body string) Reply {
	return r.Do(method, r.url(name), contentType, body)
}

func (r Resource) url(name string) string {
	return strings.TrimSuffix(path.Join(r.Path, name)+"?"+r.query, "?")
}

// Manifest returns an object as JSON, with the type and name that fields leave out.
func (r Resource) Manifest(name, fields string) string {
	obj := unstructured.Unstructured{Object: Fields(fields)}
	if obj.GetAPIVersion() == "" {
		obj.SetAPIVersion(r.APIVersion)
	}
	if obj.GetKind() == "" {
		obj.SetKind(r.Kind)
	}
	if name, _, _ = strings.Cut(name, "/"); name != "" && obj.GetName() == "" {
		obj.SetName(name)
	}
	return Encode(obj.Object)
}

// Get reads an object.
func (r Resource) Get(name string) Reply { return r.Send(http.MethodGet, name, "", "") }

// List reads the collection.
func (r Resource) List(query string) Reply { return r.With(query).Get("") }

// Create posts an object.
func (r Resource) Create(name, fields string) Reply {
	return r.Send(http.MethodPost, "", JSON, r.Manifest(name, fields))
}

// Add creates an object, and checks that this worked.
func (r Resource) Add(name, fields string) Reply {
	r.t.Helper()
	return r.Create(name, fields).Is(http.StatusCreated)
}

// Put replaces an object.
func (r Resource) Put(name, fields string) Reply {
	return r.Send(http.MethodPut, name, JSON, r.Manifest(name, fields))
}

// Merge sends a JSON merge patch.
func (r Resource) Merge(name, fields string) Reply {
	return r.Send(http.MethodPatch, name, MergePatch, Encode(Fields(fields)))
}

// Strategic sends a strategic merge patch.
func (r Resource) Strategic(name, fields string) Reply {
	return r.Send(http.MethodPatch, name, StrategicPatch, Encode(Fields(fields)))
}

// Patch sends a JSON patch, given as the inside of a YAML flow sequence.
func (r Resource) Patch(name, operations string) Reply {
	return r.Send(http.MethodPatch, name, JSONPatch, Encode(parse("["+operations+"]")))
}

// Apply applies an object on the server's side.
func (r Resource) Apply(name, manager, fields string) Reply {
	return r.With("fieldManager="+manager).Send(http.MethodPatch, name, ApplyPatch, r.Manifest(name, fields))
}

// Delete deletes an object, or the collection if name is empty.
func (r Resource) Delete(name string) Reply { return r.Send(http.MethodDelete, name, "", "") }

// DeleteWith deletes with a body of DeleteOptions.
func (r Resource) DeleteWith(name, options string) Reply {
	return r.Send(http.MethodDelete, name, JSON, Encode(Fields(options)))
}

// Await waits until an object matches a pattern, and returns it.
func (r Resource) Await(name, pattern string) Reply {
	r.t.Helper()
	return Until(r.t, http.StatusOK, pattern, func() Reply { return r.Get(name) })
}

// AwaitGone waits until an object is not found.
func (r Resource) AwaitGone(name string) {
	r.t.Helper()
	Until(r.t, http.StatusNotFound, "", func() Reply { return r.Get(name) })
}

// Encode returns the JSON of a value that a test has written.
func Encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
