// Package builds serves OpenShift's builds and build configs. It runs nothing: a
// build waits until an executor claims it, and reports its log and its outcome.
//
// Builds that start from an image stream, or are triggered by one, need the images area.
package builds

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/imagestream"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/kit"
	"github.com/outrigger-project/outrigger/installers/openshift/internal/retry"
)

// Config holds the settings of builds. The zero value works.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// ExecutorTimeout ends a build whose executor has given no sign of life for
	// that long. One is stored every third of it, so an executor must report more
	// often than that. The default is three minutes.
	ExecutorTimeout time.Duration
}

// New returns the installer of builds and build configs.
func New(cfg Config) installers.APIInstaller {
	return installers.APIInstallFunc(func(_ context.Context, c *installers.Container) ([]string, error) {
		if cfg.ExecutorTimeout < 0 {
			return nil, fmt.Errorf("the executor timeout %v is negative", cfg.ExecutorTimeout)
		}
		a := &area{container: c, client: c.Client, executorTimeout: cmp.Or(cfg.ExecutorTimeout, 3*time.Minute), runs: newRuns()}
		c.Observers = append(c.Observers,
			installers.Observer{Name: "builds", Resource: buildKind().GVR(), Changed: retry.Observing(a.buildChanged)},
			installers.Observer{Name: "build-configs", Resource: configKind().GVR(), Changed: retry.Observing(a.configChanged)},
			installers.Observer{Name: "build-images", Resource: kit.Kind[imagestream.ImageStream]{Group: "image"}.GVR(), Changed: retry.Observing(a.streamChanged)},
		)
		c.Cleanups = append(c.Cleanups, a.saveLogs)
		return kit.Add(c, a.configResource(), a.buildResource(), transcriptResource())
	})
}

// area is what the resources' functions share.
type area struct {
	container       *installers.Container
	client          *installers.Client
	executorTimeout time.Duration
	runs            *runs
	// turns keeps the numbering and the claiming of one config's builds in order.
	turns [16]sync.Mutex
}

func (a *area) configResource() installers.Resource {
	r := configKind().Stored(kit.Hooks[buildConfig]{Default: a.defaultConfig, Validate: validateConfig})
	r.Subresources = []installers.Subresource{
		requestKind().Subresource("instantiate", installers.Storage{Create: kit.Write(a.instantiate)}),
		{Name: "instantiatebinary", Storage: installers.Storage{Connect: http.HandlerFunc(refuseBinary)}},
		{Name: "webhooks", SecretPath: true, Storage: installers.Storage{Connect: http.HandlerFunc(a.serveWebhook)}},
	}
	return r
}

func refuseBinary(w http.ResponseWriter, _ *http.Request) {
	request.Fail(w, apierrors.NewBadRequest("this server takes no binary input for a build; commit the files, and name their repository in spec.source.git"))
}

func (a *area) buildResource() installers.Resource {
	r := buildKind().Stored(kit.Hooks[build]{Default: a.defaultBuild, Validate: a.validateBuild})
	r.Versions[0].SelectableFields = []installers.SelectableField{{Name: "status", Path: "status.phase"}}
	r.Subresources = []installers.Subresource{
		kit.Kind[claim]{Group: "build", Name: "BuildClaim"}.Subresource("claim", installers.Storage{Create: kit.Write(a.claim)}),
		requestKind().Subresource("clone", installers.Storage{Create: kit.Write(a.clone)}),
		{Name: "log", Storage: installers.Storage{Connect: http.HandlerFunc(a.serveLog)}},
		kit.Kind[report]{Group: "build", Name: "BuildReport"}.Subresource("report", installers.Storage{Create: kit.Write(a.report)}),
	}
	return r
}

func (a *area) builds(namespace string) installers.ResourceClient[build] {
	return buildKind().Client(a.client).In(namespace)
}

func (a *area) configs(namespace string) installers.ResourceClient[buildConfig] {
	return configKind().Client(a.client).In(namespace)
}

// takeTurn locks a config against this process' other requests.
func (a *area) takeTurn(namespace, config string) (done func()) {
	hash := fnv.New32a()
	hash.Write([]byte(namespace + "/" + config))
	turn := &a.turns[hash.Sum32()%uint32(len(a.turns))]
	turn.Lock()
	return turn.Unlock
}
