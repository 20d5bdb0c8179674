package conformance

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

var target = flag.String("server", "outrigger", "what to test: outrigger, reference, or the path of a kubeconfig")

// admin reaches the one server that all tests share.
var admin *rest.Config

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them can run at once than there are cores.
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
	flag.Parse()
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "conformance")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	switch *target {
	case "outrigger":
		plugins := filepath.Join(dir, "plugins")
		if err := harness.MakePluginDir(plugins, harness.Widgets); err != nil {
			return err
		}
		server, launchErr := harness.Launch(filepath.Join(dir, "data"), "--plugin-dir", plugins)
		if launchErr != nil {
			return launchErr
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		admin = server.Config
	case "reference":
		reference, err := harness.LaunchReference(dir)
		if err != nil {
			return err
		}
		defer reference.Stop()
		admin = reference.Config
	default:
		if admin, err = harness.LoadConfig(*target); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}
