package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/wire"
)

// Server is a running `outrigger serve`, on a loopback port of its own.
type Server struct {
	*Process
	DataDir    string
	Kubeconfig string
	// Config is the administrator's.
	Config *rest.Config

	killed bool
}

// Launch starts a server and waits until it is ready. The caller stops it.
func Launch(dataDir string, flags ...string) (*Server, error) {
	binary, err := Outrigger.built()
	if err != nil {
		return nil, err
	}
	// Once the server has ended, no other may answer at its address.
	addresses, err := etcdtest.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(addresses[0], ":")
	// With the usual two seconds, a busy machine would cut a shutdown short.
	args := append([]string{"serve", "--data-dir", dataDir, "--secure-port", port, "--shutdown-timeout", "20s"}, flags...)
	p, err := spawn(command(binary, args...))
	if err != nil {
		return nil, err
	}
	s := &Server{Process: p, DataDir: dataDir, Kubeconfig: filepath.Join(dataDir, "admin.kubeconfig")}
	if s.Config, err = awaitReady(p, s.Kubeconfig, "is serving at"); err != nil {
		p.Kill()
		return nil, err
	}
	return s, nil
}

// Start launches a server with a new data folder, and stops it when the test ends.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	return StartIn(t, filepath.Join(t.TempDir(), "data"), flags...)
}

// StartIn is Start with a given data folder, such as that of a stopped server.
func StartIn(t testing.TB, dataDir string, flags ...string) *Server {
	t.Helper()
	s, err := Launch(dataDir, flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		} else if t.Failed() {
			t.Logf("server log:\n%s", s.Output())
		}
	})
	return s
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	s.killed = true
	s.Process.Kill()
}

// Stop sends SIGTERM. It fails unless the server exits cleanly, having logged
// neither a panic nor a data race.
func (s *Server) Stop() error {
	s.Signal(syscall.SIGTERM)
	if err := s.Wait(); err != nil && !s.killed {
		return fmt.Errorf("stop server: %w\n%s", err, s.Output())
	}
	for _, sign := range []string{"DATA RACE", "panic"} {
		if strings.Contains(s.Output(), sign) {
			return fmt.Errorf("server logged %q:\n%s", sign, s.Output())
		}
	}
	return nil
}

// Client returns the administrator's client.
func (s *Server) Client(t testing.TB) wire.Client {
	t.Helper()
	return wire.New(t, s.Config)
}

// Command returns a command that finds this server through KUBECONFIG, and
// none of the user's own settings or caches.
func (s *Server) Command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.DataDir + ".home", "KUBECONFIG=" + s.Kubeconfig}
	return cmd
}

// Kubectl runs kubectl as the administrator.
func (s *Server) Kubectl(t testing.TB, args ...string) Result {
	t.Helper()
	return Run(t, s.Command(Kubectl.Path(t), args...))
}

// Invite returns the path of a join file, with which a peer of that name joins this server.
func (s *Server) Invite(t testing.TB, name string) string {
	t.Helper()
	return File(t, name+".join", Outrigger.Run(t, "peer", "invite", name, "--data-dir", s.DataDir).OK())
}

// LoadConfig reads a kubeconfig, and lifts the client's own rate limit.
func LoadConfig(kubeconfig string) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("load kubeconfig: %w", err)
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

// awaitReady reads the kubeconfig anew each time, since a restarted server
// rewrites it with its new port. lastLine matches the end of the start's output, which can lag /readyz.
func awaitReady(p *Process, kubeconfig, lastLine string) (config *rest.Config, err error) {
	deadline := time.Now().Add(wire.Patience)
	for !p.ended() && time.Now().Before(deadline) {
		if config, err = LoadConfig(kubeconfig); err == nil {
			if err = errors.Join(ready(config), wire.Holds(p.Said(lastLine), "it has not said %q", lastLine)); err == nil {
				return config, nil
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	if p.ended() {
		err = errors.Join(errors.New("it exited"), p.err)
	}
	return nil, fmt.Errorf("await %s: %w\n%s", p.cmd, err, p.Output())
}

func ready(config *rest.Config) error {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+"/readyz", nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", resp.Status)
	}
	return nil
}
