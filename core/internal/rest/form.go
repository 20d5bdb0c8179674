package rest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// The media types.
const (
	jsonType     = "application/json"
	yamlType     = "application/yaml"
	protobufType = "application/vnd.kubernetes.protobuf"
)

// The kinds of meta.k8s.io as which any object can be read.
const (
	asTable        = "Table"
	asMetadata     = "PartialObjectMetadata"
	asMetadataList = "PartialObjectMetadataList"
)

// form is how a client wants its reply. The zero value is plain JSON.
type form struct {
	syntax syntax
	// as is empty, asTable or asMetadata, and asVersion is its API version.
	as, asVersion string
	// include says how much of each object a table's rows carry.
	include metav1.IncludeObjectPolicy
	alias   alias
}

// negotiate picks the client's most preferred form that the server has.
func negotiate(r *http.Request, info *request.Info) (form, error) {
	var best form
	var bestRank float64
	accept := r.Header.Get("Accept")
	for clause := range strings.SplitSeq(accept, ",") {
		if f, rank := readClause(clause, info.Verb); rank > bestRank {
			best, bestRank = f, rank
		}
	}
	if bestRank == 0 && accept != "" {
		offered := jsonType + ", " + yamlType
		if info.Verb == "watch" {
			offered = jsonType
		}
		return form{}, apierr.New(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable, "only the following media types are accepted: "+offered)
	}
	if best.syntax == compactJSON && info.Verb != "watch" && wantsIndent(r, info) {
		best.syntax = indentedJSON
	}
	if best.as != asTable {
		return best, nil
	}
	switch best.include = metav1.IncludeObjectPolicy(info.Query.Get("includeObject")); best.include {
	case "", metav1.IncludeMetadata, metav1.IncludeObject, metav1.IncludeNone:
		return best, nil
	}
	return form{}, apierrors.NewBadRequest(fmt.Sprintf("includeObject is %q; it must be None, Metadata or Object", best.include))
}

// readClause ranks one clause of an Accept header. Zero means that the server
// cannot answer it.
func readClause(clause, verb string) (f form, rank float64) {
	media, parameters, _ := strings.Cut(clause, ";")
	rank = 1
	var group, version string
	for parameter := range strings.SplitSeq(parameters, ";") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(parameter), "="); name {
		case "q":
			rank, _ = strconv.ParseFloat(value, 64)
		case "as":
			f.as = value
		case "g":
			group = value
		case "v":
			version = value
		}
	}

	switch media = strings.ToLower(strings.TrimSpace(media)); {
	case media == jsonType:
	case media == yamlType && verb != "watch":
		f.syntax = blockYAML
	case media == "*/*", media == "application/*":
		rank *= 0.999 // a named type wins over a wildcard of the same quality
	default:
		return form{}, 0
	}
	if f.as == "" && group == "" && version == "" {
		return f, rank
	}

	metadata := asMetadata
	if verb == "list" || verb == "deletecollection" {
		metadata = asMetadataList
	}
	if group != metav1.GroupName || version != "v1" && version != "v1beta1" || f.as != asTable && f.as != metadata {
		return form{}, 0
	}
	if f.asVersion = group + "/" + version; f.as == metadata {
		f.as = asMetadata
	}
	return f, rank
}

// wantsIndent guesses, as Kubernetes does, that a person reads what curl fetches.
func wantsIndent(r *http.Request, info *request.Info) bool {
	if pretty := info.Query.Get("pretty"); pretty != "" {
		yes, _ := strconv.ParseBool(pretty)
		return yes
	}
	agent := r.UserAgent()
	return strings.HasPrefix(agent, "curl") || strings.HasPrefix(agent, "Wget")
}
