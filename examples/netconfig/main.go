// Netconfig is a plugin for a machine's network. It writes a systemd-networkd
// file for each Interface, and shows the machine's links. It needs no root.
//
// The files go to its working directory, unless netconfig.yaml names another:
//
//	settings:
//	  outputDir: /etc/systemd/network
package main

import (
	"cmp"
	"context"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins"
)

const apiVersion = "net.example.com/v1"

func main() {
	plugins.Serve(installers.APIInstallFunc(installInterfaces), links())
}

func installInterfaces(ctx context.Context, c *installers.Container) ([]string, error) {
	var settings struct {
		OutputDir string `json:"outputDir"`
	}
	if err := c.ReadSettings(&settings); err != nil {
		return nil, err
	}
	return interfaces(folder(cmp.Or(settings.OutputDir, "."))).InstallAPI(ctx, c)
}
