package request

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// Parse returns what r asks for, with no ID and no User yet. A path or a query
// that could be read in two ways is refused, with an apierrors error.
func Parse(r *http.Request) (*Info, error) {
	if problem := checkPath(r.URL); problem != "" {
		return nil, apierrors.NewBadRequest("the URL's path " + problem)
	}
	info := &Info{Path: r.URL.Path}
	if r.URL.RawQuery != "" {
		// URL.Query would drop a malformed pair, which may be a selector or dryRun.
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("the URL's query is malformed: %v; percent-encode its values", err))
		}
		info.Query = query
	}

	watchPath := info.parseResource()
	if info.Resource == "" {
		info.Verb = pathVerb(r.Method)
		return info, nil
	}
	if info.Verb = info.resourceVerb(r.Method, watchPath); info.Verb == "" {
		return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
			Status:  metav1.StatusFailure,
			Code:    http.StatusMethodNotAllowed,
			Reason:  metav1.StatusReasonMethodNotAllowed,
			Message: fmt.Sprintf("the server does not allow the method %s on %q", r.Method, info.Path),
		}}
	}
	if info.Name == "" && (info.Verb == "list" || info.Verb == "watch") {
		info.Name = selectedName(info.Query.Get("fieldSelector"))
	}
	info.AuthorizedIn = info.Namespace
	info.LongRunning = info.Verb == "watch"
	return info, nil
}

// checkPath says what is wrong with u's path, or returns "". It allows one slash
// at the end.
func checkPath(u *url.URL) string {
	path, absolute := strings.CutPrefix(u.Path, "/")
	switch {
	case !absolute:
		return "must start with a slash"
	case strings.Contains(u.RawPath, "%2F"), strings.Contains(u.RawPath, "%2f"):
		return "must not hold an encoded slash"
	case !utf8.ValidString(path), strings.Contains(path, "\x00"):
		return "must be UTF-8 text without NUL"
	}
	for path != "" {
		var segment string
		switch segment, path = cut(path); segment {
		case "":
			return "must not hold two slashes in a row"
		case ".", "..":
			return `must not hold a "." or ".." segment`
		}
	}
	return ""
}

// parseResource fills in the resource that the path names, if it has the form
//
//	/api/VERSION or /apis/GROUP/VERSION, [/watch] [/namespaces/NAMESPACE] /RESOURCE [/NAME [/SUBRESOURCE [/REST]]]
//
// and reports whether /watch was there.
func (i *Info) parseResource() (watchPath bool) {
	var group string
	root, path := cut(i.Path[1:])
	if root == "apis" {
		group, path = cut(path)
	} else if root != "api" {
		return false
	}
	version, path := cut(path)
	if path == "" {
		return false
	}
	i.Group, i.Version = group, version

	if first, rest := cut(path); first == "watch" && rest != "" {
		watchPath, path = true, rest
	}
	if first, rest := cut(path); first == "namespaces" {
		namespace, rest := cut(rest)
		// What follows may also be a subresource of the Namespace itself.
		if next, _ := cut(rest); next != "" && next != "status" && next != "finalize" {
			i.Namespace, path = namespace, rest
		}
	}
	i.Resource, path = cut(path)
	i.Name, path = cut(path)
	i.Subresource, i.Rest = cut(path)
	return watchPath
}

// resourceVerb returns "" for a method that no resource has at such a path.
func (i *Info) resourceVerb(method string, watchPath bool) string {
	reads := method == http.MethodGet || method == http.MethodHead
	switch {
	case method == http.MethodOptions:
		return "options"
	case watchPath && reads && i.Subresource == "":
		return "watch"
	case watchPath:
		return ""
	case reads && i.Name != "":
		return "get"
	case reads && isTrue(i.Query["watch"]):
		return "watch"
	case reads:
		return "list"
	// A POST to an object's path would be authorized by a name that its body need not have.
	case method == http.MethodPost && (i.Name == "" || i.Subresource != ""):
		return "create"
	case method == http.MethodPut:
		return "update"
	case method == http.MethodPatch:
		return "patch"
	case method == http.MethodDelete && i.Name != "":
		return "delete"
	case method == http.MethodDelete:
		return "deletecollection"
	}
	return ""
}

func pathVerb(method string) string {
	if method == http.MethodGet || method == http.MethodHead {
		return "get"
	}
	return strings.ToLower(method)
}

// isTrue reads a boolean parameter as Kubernetes does.
func isTrue(values []string) bool {
	return len(values) > 0 && values[0] != "0" && !strings.EqualFold(values[0], "false")
}

// selectedName returns the one name that a field selector admits, or "". A
// malformed selector is left for the handler to refuse.
func selectedName(selector string) string {
	if !strings.Contains(selector, "metadata.name") {
		return ""
	}
	parsed, err := fields.ParseSelector(selector)
	if err != nil {
		return ""
	}
	name, _ := parsed.RequiresExactMatch("metadata.name")
	if name == "." || name == ".." || strings.ContainsAny(name, "/%\x00") {
		return ""
	}
	return name
}

func cut(path string) (segment, rest string) {
	segment, rest, _ = strings.Cut(path, "/")
	return segment, rest
}
