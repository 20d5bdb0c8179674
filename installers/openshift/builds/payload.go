package builds

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/filters/request"
)

// push is what the body of a webhook says.
type push struct {
	refs   []pushedRef
	env    []corev1.EnvVar
	docker dockerOptions
}

type pushedRef struct {
	Ref string `json:"ref"`
	commit
}

// request returns nil if the push was to another ref than the one that is built.
func (p *push) request(ctx context.Context, git *gitSource, kind string, hook *webhook) *buildRequest {
	r := &buildRequest{Docker: p.docker}
	if git != nil && len(p.refs) > 0 {
		branch := func(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }
		built := branch(cmp.Or(git.Ref, "master"))
		i := slices.IndexFunc(p.refs, func(pushed pushedRef) bool { return pushed.Ref == "" || branch(pushed.Ref) == built })
		if i < 0 {
			request.Warn(ctx, fmt.Sprintf("no build was started: the config builds the ref %.100q, and the push was to another", built))
			return nil
		}
		if p.refs[i].commit != (commit{}) {
			r.Revision = &revision{Type: "Git", Git: &p.refs[i].commit}
		}
	}
	if hook.AllowEnv {
		r.Env = p.env
	} else if len(p.env) > 0 {
		request.Warn(ctx, "env is ignored, since the trigger does not have allowEnv")
	}
	why, called := cause{Message: kind + " WebHook"}, &webhookCause{Revision: r.Revision, Secret: "<secret>"}
	if kind == onGitHub {
		why.GitHub = called
	} else {
		why.Generic = called
	}
	r.TriggeredBy = []cause{why}
	return r
}

func readGeneric(ctx context.Context, _ http.Header, body []byte) (*push, error) {
	var event struct {
		Git *struct {
			pushedRef
			Refs []pushedRef `json:"refs"`
		} `json:"git"`
		Env    []corev1.EnvVar `json:"env"`
		Docker dockerOptions   `json:"dockerStrategyOptions"`
	}
	var err error
	if body = bytes.TrimPrefix(body, []byte("\ufeff")); json.Valid(body) {
		err = json.Unmarshal(body, &event)
	} else if len(bytes.TrimSpace(body)) > 0 {
		err = unmarshalYAML(body, &event)
	}
	if err != nil {
		request.Warn(ctx, fmt.Sprintf("the body is ignored, since it cannot be read as JSON or YAML: %.200q", err.Error()))
		return &push{}, nil
	}
	p := &push{env: event.Env, docker: event.Docker}
	if git := event.Git; git != nil {
		if p.refs = git.Refs; len(p.refs) == 0 {
			p.refs = []pushedRef{git.pushedRef}
		}
	}
	return p, nil
}

// unmarshalYAML has a limit of its own, since YAML takes far more memory to read.
func unmarshalYAML(body []byte, into any) error {
	const limit = 64 << 10
	if len(body) > limit {
		return fmt.Errorf("it is no JSON, and YAML may have %d bytes", limit)
	}
	return yaml.Unmarshal(body, into)
}

// readGitHub returns nil for an event that asks for no build.
func readGitHub(ctx context.Context, header http.Header, body []byte) (*push, error) {
	if media, _, _ := mime.ParseMediaType(header.Get("Content-Type")); media != "application/json" {
		return nil, apierrors.NewBadRequest("a GitHub webhook's Content-Type must be application/json; choose that in the repository's settings")
	}
	switch cmp.Or(header.Get("X-GitHub-Event"), header.Get("X-Gogs-Event")) {
	case "ping":
		return nil, nil
	case "push":
	default:
		return nil, apierrors.NewBadRequest("the header X-GitHub-Event, or X-Gogs-Event, must be push or ping")
	}
	var event struct {
		Ref     string `json:"ref"`
		After   string `json:"after"`
		Deleted bool   `json:"deleted"`
		Head    struct {
			ID string `json:"id"`
			commit
		} `json:"head_commit"`
	}
	switch err := json.Unmarshal(trimText(body), &event); {
	case err != nil:
		return nil, apierrors.NewBadRequest("the body is no push event: " + err.Error())
	case event.Ref == "":
		return nil, apierrors.NewBadRequest("the push event has no ref")
	case event.Deleted:
		request.Warn(ctx, "no build was started: the push deleted its ref")
		return nil, nil
	}
	event.Head.Commit = cmp.Or(event.Head.ID, event.After) // Gogs sends no head_commit
	return &push{refs: []pushedRef{{event.Ref, event.Head.commit}}}, nil
}
