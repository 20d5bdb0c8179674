package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers/internal/relay"
	"github.com/outrigger-project/outrigger/installers/search/internal/site"
	"github.com/outrigger-project/outrigger/installers/search/internal/token"
)

// maxBody is the most that an API server takes in.
const maxBody = 3 << 20

// forward passes a request on to the one member that it is meant for.
func (x *exchange) forward(ctx context.Context) error {
	body, err := x.readBody()
	if err != nil {
		return err
	}
	source, err := x.choose(ctx)
	if err != nil {
		return err
	}
	call, err := x.callFor(source)
	if err != nil {
		return err
	}
	call.ContentType = x.r.Header.Get("Content-Type")
	if call.Body, err = (unmarker{source}).body(body, x.mediaType(), x.r.Method); err != nil {
		return err
	}
	resp, err := source.Do(ctx, call)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return x.relayReply(ctx, resp, source)
}

func (x *exchange) readBody() ([]byte, error) {
	tooLarge := apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the body is larger than %d MiB", maxBody>>20))
	if x.r.ContentLength > maxBody {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(x.r.Body, maxBody+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, err
	case err != nil:
		return nil, apierrors.NewBadRequest("cannot read the request's body: " + err.Error())
	case len(body) > maxBody:
		return nil, tooLarge
	}
	return body, nil
}

func (x *exchange) mediaType() string { return mediaType(x.r.Header) }

func mediaType(header http.Header) string {
	media, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// choose returns the member that the URL names, or else the one that holds the object.
func (x *exchange) choose(ctx context.Context) (site.Source, error) {
	in := x.inner
	switch {
	case x.member != nil && len(x.sources) > 0:
		return x.sources[0], x.authorizeCreation(ctx)
	case x.member != nil && in.Verb != "get":
		return site.Source{}, notAllowed("%s", x.notOffered())
	case in.Name == "":
		return site.Source{}, notAllowed("to %s %s, choose a member: send the request to %s", in.Verb, in.Resource, onlyURL("NAME"))
	}
	if in.Verb != "get" || in.Subresource != "" { // the search for it reads it
		if err := x.authorize(ctx, "get", ""); err != nil {
			return site.Source{}, err
		}
	}
	holders, failures, err := x.locate(ctx)
	switch {
	case err != nil:
		return site.Source{}, err
	case len(holders) == 0:
		return site.Source{}, x.notFound(failures)
	case len(holders) > 1:
		return site.Source{}, x.ambiguous(holders)
	}
	return holders[0], nil
}

// authorizeCreation asks for the right to create of a write that would. Another
// member cannot, since it does not know the caller.
func (x *exchange) authorizeCreation(ctx context.Context) error {
	mayCreate := x.inner.Verb == "update" || strings.HasPrefix(x.mediaType(), "application/apply-patch")
	if !mayCreate || x.inner.Subresource != "" || x.member.Type == site.Local {
		return nil
	}
	refused := x.authorize(ctx, "create", "")
	if !apierrors.IsForbidden(refused) {
		return refused
	}
	holders, _, err := x.locate(ctx)
	if err == nil && len(holders) == 0 {
		return refused
	}
	return err
}

// locate returns the sources that hold the named object.
func (x *exchange) locate(ctx context.Context) (holders []site.Source, _ []*site.MemberError, _ error) {
	found, failures, err := x.sortOut(ctx, site.Each(ctx, x.patience, len(x.sources), func(ctx context.Context, i int) error {
		source := x.sources[i]
		resp, err := source.Do(ctx, site.Call{
			Path: path.Join(x.kind.Path(source.Namespace), x.inner.Name), Accept: form{asMetadata, "v1"}.acceptObject() + ", " + jsonType,
		})
		if apierrors.IsNotFound(err) {
			return err
		}
		if err != nil {
			return source.Blame(err)
		}
		defer resp.Body.Close()
		if _, err := readSingle(resp.Body, form{}); err != nil {
			return source.Failed(ctx, err)
		}
		return nil
	}))
	for _, i := range found {
		holders = append(holders, x.sources[i])
	}
	return holders, failures, err
}

func (x *exchange) notFound(failures []*site.MemberError) error {
	err := apierrors.NewNotFound(x.resource().GroupResource(), x.inner.Name)
	if len(failures) > 0 {
		err.ErrStatus.Message += ", but these members could not be asked: " + namesOf(failures)
	}
	if x.mediaType() == string(types.ApplyYAMLPatchType) {
		err.ErrStatus.Message += "; to create it, choose a member: send the request to " + onlyURL("NAME")
	}
	return err
}

func (x *exchange) ambiguous(holders []site.Source) error {
	names := make([]string, len(holders))
	for i, source := range holders {
		names[i] = source.Name
	}
	return apierrors.NewConflict(x.resource().GroupResource(), x.inner.Name,
		fmt.Errorf("several members hold an object of this name: %s; choose one, as in %s", strings.Join(names, ", "), onlyURL(names[0])))
}

// callFor returns the client's request, less its body, as a source is to get it.
func (x *exchange) callFor(source site.Source) (site.Call, error) {
	in := x.inner
	call := site.Call{
		Method: x.r.Method, Path: path.Join(x.kind.Path(source.Namespace), in.Name, in.Subresource, in.Rest),
		Query: maps.Clone(in.Query), Accept: x.form.acceptObject(), UserAgent: x.r.UserAgent(),
	}
	switch {
	case in.Subresource != "":
		call.Accept += ", */*"
	case in.Verb == "deletecollection":
		call.Accept = x.form.acceptList()
	}
	if call.Method == http.MethodHead {
		call.Method = http.MethodGet
	}
	if version := in.Query.Get("resourceVersion"); version != "" {
		native, err := unmarker{source}.version(version)
		if err != nil {
			return call, err
		}
		call.Query.Set("resourceVersion", native)
	}
	return call, nil
}

// relayReply sends a member's reply, marked if it is an object.
func (x *exchange) relayReply(ctx context.Context, resp *http.Response, source site.Source) error {
	warnings, _ := utilnet.ParseWarningHeaders(resp.Header["Warning"]) // the malformed ones are dropped
	for _, warning := range warnings {
		request.Warn(ctx, warning.Text)
	}
	relay.Sandbox(x.w.Header())

	var start []byte
	if mediaType(resp.Header) == jsonType {
		var err error
		if start, err = io.ReadAll(io.LimitReader(resp.Body, maxObject)); err != nil {
			return source.Failed(ctx, err)
		}
		// What has no name is a Status or a list.
		if s, err := parseSingle(start, x.form); err == nil && (s.table != nil || s.object.metadata["name"] != nil) {
			start = presentAlone(s, source)
		}
	}
	x.begin(resp.StatusCode, resp.Header.Get("Content-Type"))
	return relay.Copy(x.w, io.MultiReader(bytes.NewReader(start), resp.Body))
}

func presentAlone(s single, source site.Source) []byte {
	var theirs columns
	if s.table != nil {
		theirs = s.table.Columns
	}
	version := s.version()
	if version != "" {
		version = token.Version{source.Key: version}.String()
	}
	return new(presenter).present(s, theirs, source.Name, version)
}
