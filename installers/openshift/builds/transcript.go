package builds

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
)

type transcript struct {
	_                 struct{} `doc:"The stored log of the build whose UID is its name. Read it through builds/log."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Lines    []byte `json:"lines,omitempty" doc:"The last lines, each after its time, in gzip."`
	Dropped  int64  `json:"dropped,omitempty" min:"0"`
	Open     []byte `json:"open,omitempty"`
	Received int64  `json:"received,omitempty" min:"0"`
}

func transcriptKind() kit.Kind[transcript] {
	return kit.Kind[transcript]{Group: "build", Name: "BuildTranscript", Namespaced: true}
}

func transcriptResource() installers.Resource {
	r := transcriptKind().Stored(kit.Hooks[transcript]{})
	r.Hooks = installers.Hooks{} // a log need not cross to a plugin and back
	r.Conventions.CreateOnUpdate = true
	return r
}

func (a *area) transcripts(namespace string) installers.ResourceClient[transcript] {
	return transcriptKind().Client(a.client).In(namespace)
}

// runOf returns the run of an active build, with its log.
func (a *area) runOf(ctx context.Context, b *build) (*run, error) {
	if r := a.runs.find(b); r != nil {
		return r, nil
	}
	stored, err := a.storedLog(ctx, b)
	if err != nil {
		return nil, err
	}
	return a.runs.keep(b, stored), nil
}

// logOf returns a build's log as it is now.
func (a *area) logOf(ctx context.Context, b *build) (buildLog, error) {
	if r := a.runs.find(b); r != nil && b.Status.Phase.active() {
		return a.runs.read(r), nil
	}
	return a.storedLog(ctx, b)
}

func (a *area) storedLog(ctx context.Context, b *build) (buildLog, error) {
	t, err := a.transcripts(b.Namespace).Get(ctx, string(b.UID))
	if err != nil {
		return buildLog{}, kit.IgnoreNotFound(err)
	}
	l := buildLog{dropped: t.Dropped, open: t.Open[:min(len(t.Open), maxLine)], received: t.Received}
	unzipped, err := gzip.NewReader(bytes.NewReader(t.Lines))
	if err == nil {
		l.lines, err = io.ReadAll(io.LimitReader(unzipped, maxLog))
	}
	if err != nil {
		return buildLog{}, fmt.Errorf("read the BuildTranscript %s: %w", t.Name, err)
	}
	return l, nil
}

// saveLog stores a log that has changed. It only logs a failure: a build's outcome
// matters more than its log, as when the store is nearly full.
func (a *area) saveLog(ctx context.Context, r *run) {
	r.saving.Lock()
	defer r.saving.Unlock()
	l := a.runs.read(r)
	if l.progress() == r.saved {
		return
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(l.lines) // a Buffer takes everything
	_ = w.Close()
	_, err := a.transcripts(r.name.Namespace).Update(ctx, &transcript{
		TypeMeta: transcriptKind().TypeMeta(),
		ObjectMeta: metav1.ObjectMeta{Name: string(r.uid), OwnerReferences: []metav1.OwnerReference{
			{APIVersion: apiVersion, Kind: "Build", Name: r.name.Name, UID: r.uid},
		}},
		Lines: zipped.Bytes(), Dropped: l.dropped, Open: l.open, Received: l.received,
	})
	if err == nil {
		r.saved = l.progress()
	} else if !apierrors.IsNotFound(err) {
		a.container.Log.Warn("cannot store a build's log", "build", r.name, "error", err)
	}
}

// saveLogs lets the builds go on with whole logs after a sleep or an upgrade.
func (a *area) saveLogs(ctx context.Context) error {
	for _, r := range a.runs.kept() {
		a.saveLog(ctx, r)
	}
	return nil
}
