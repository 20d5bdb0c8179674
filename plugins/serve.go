// Package plugins turns installers into a plugin: an executable that a server
// starts from its plugin folder, supervises, and calls.
package plugins

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/plugins/internal/guest"
)

// Serve is a plugin's whole main function. It serves the installers to the
// server that started this process, and ends the process when that server stops
// it or dies. Run by hand, it says how to install the plugin, and exits.
//
// The server stops an idle plugin and starts it again on demand, so InstallAPI
// and the Cleanups run once for each process, and memory does not last. The
// working directory does. os.TempDir is private, and goes with the process.
//
// A panic in a function that the server calls fails that call alone. The default
// slog logger writes to the server's log, as Container.Log does.
func Serve(all ...installers.APIInstaller) {
	if !guest.Launched() {
		fmt.Fprintf(os.Stderr, "%s is an Outrigger plugin, and is started by the server. Put it in a folder, then run:\n\n"+
			"  outrigger serve --data-dir data --plugin-dir FOLDER\n", filepath.Base(os.Args[0]))
		os.Exit(2)
	}
	fmt.Fprintln(os.Stderr, "serve the plugin protocol:", guest.Serve(all))
	os.Exit(1)
}
