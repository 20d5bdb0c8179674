package main

import (
	"context"
	"net/http"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
)

const apiVersion = "build.openshift.io/v1"

// The phases of a build that this executor looks for, or reports.
const (
	phaseNew      = "New"
	phaseRunning  = "Running"
	phaseComplete = "Complete"
	phaseFailed   = "Failed"
)

// build is the part of a Build that this executor reads.
type build struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Source struct {
			Git          *gitSource `json:"git"`
			ContextDir   string     `json:"contextDir"`
			SourceSecret *struct{}  `json:"sourceSecret"`
		} `json:"source"`
		Revision revision `json:"revision"`
		Strategy struct {
			Docker   strategy `json:"dockerStrategy"`
			Source   strategy `json:"sourceStrategy"`
			Custom   strategy `json:"customStrategy"`
			Pipeline strategy `json:"jenkinsPipelineStrategy"`
		} `json:"strategy"`
		PostCommit struct {
			Script  string   `json:"script"`
			Command []string `json:"command"`
			Args    []string `json:"args"`
		} `json:"postCommit"`
	} `json:"spec"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}

type gitSource struct {
	URI        string `json:"uri"`
	Ref        string `json:"ref"`
	HTTPProxy  string `json:"httpProxy"`
	HTTPSProxy string `json:"httpsProxy"`
	NoProxy    string `json:"noProxy"`
}

type strategy struct {
	Env []struct {
		Name      string    `json:"name"`
		Value     string    `json:"value"`
		ValueFrom *struct{} `json:"valueFrom"`
	} `json:"env"`
}

type revision struct {
	Type string `json:"type"`
	Git  struct {
		Commit    string `json:"commit"`
		Author    person `json:"author"`
		Committer person `json:"committer"`
		Message   string `json:"message"`
	} `json:"git"`
}

type person struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// message is a BuildClaim, which has only the executor, or a BuildReport.
type message struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`

	Executor string    `json:"executor"`
	Offset   int64     `json:"offset,omitempty"`
	Log      []byte    `json:"log,omitempty"`
	Phase    string    `json:"phase,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Message  string    `json:"message,omitempty"`
	Revision *revision `json:"revision,omitempty"`
}

func (e *executor) builds(namespace string) installers.ResourceClient[build] {
	return installers.ClientFor[build](e.client, apiVersion, "builds").In(namespace)
}

// post sends m to a subresource of b, and returns the build as it then is.
func (e *executor) post(ctx context.Context, b *build, subresource, kind string, m message) (*build, error) {
	m.TypeMeta = metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
	m.Metadata.UID = b.UID // in case the name is used again
	m.Executor = e.name
	target := path.Join("/apis", apiVersion, "namespaces", b.Namespace, "builds", b.Name, subresource)
	var now build
	if err := e.client.Call(ctx, http.MethodPost, target, m, &now); err != nil {
		return nil, err
	}
	return &now, nil
}
