// Builder is a plugin that executes OpenShift builds: it clones a build's Git
// source and runs its post-commit script. It makes no image.
//
// Whoever may start a build in one of its namespaces runs code on the device, as
// the plugin's user. So it works only where builder.yaml says, and should be
// given a user of its own there:
//
//	settings:
//	  namespaces: [firmware]
//	  workDir: /var/lib/builder
//	user: builder
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
)

func main() {
	plugins.Serve(installers.APIInstallFunc(install))
}

func install(_ context.Context, c *installers.Container) ([]string, error) {
	var settings struct {
		Namespaces []string `json:"namespaces"`
		WorkDir    string   `json:"workDir"`
	}
	if err := c.ReadSettings(&settings); err != nil {
		return nil, err
	}
	if len(settings.Namespaces) == 0 {
		return nil, errors.New("settings.namespaces is empty; name the namespaces whose builds may run code on this device")
	}
	// Git needs a folder's real path, and TMPDIR's is closed to a plugin that has its own user.
	workDir, err := filepath.EvalSymlinks(cmp.Or(settings.WorkDir, os.TempDir()))
	if err != nil || !filepath.IsAbs(workDir) {
		return nil, errors.Join(errors.New("set settings.workDir to the absolute path of a folder that the plugin's user owns"), err)
	}
	e := &executor{
		name: "builder-" + rand.Text()[:8], client: c.Client, log: c.Log,
		namespaces: settings.Namespaces, workDir: workDir, wake: make(chan struct{}, 1),
	}
	for _, namespace := range settings.Namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, fmt.Errorf("settings.namespaces: %q is not the name of a namespace", namespace)
		}
		c.Tasks = append(c.Tasks, installers.Task{Name: "watch " + namespace, Run: func(ctx context.Context) error { return e.watch(ctx, namespace) }})
	}
	c.Tasks = append(c.Tasks, installers.Task{Name: "build", Run: e.work})
	return []string{"an executor for the builds in " + strings.Join(settings.Namespaces, ", ")}, nil
}
