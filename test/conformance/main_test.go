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

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

var target = flag.String("server", "outrigger", "what to test: outrigger, etcd, reference, or the path of a kubeconfig")

// admin reaches the one server that all tests share.
var admin *rest.Config

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them can run at once than there are cores.
	harness.SetParallel(16)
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

	plugins := filepath.Join(dir, "plugins")
	flags := []string{"--plugin-dir", plugins}
	switch *target {
	case "etcd":
		etcd, err := etcdtest.Launch(dir, 1, etcdtest.NoSync)
		if err != nil {
			return err
		}
		defer etcd.Stop()
		flags = append(flags, "--etcd-servers", etcd[0].URL)
		fallthrough
	case "outrigger":
		if err := harness.MakePluginDir(plugins, harness.Widgets); err != nil {
			return err
		}
		server, launchErr := harness.Launch(filepath.Join(dir, "data"), flags...)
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
