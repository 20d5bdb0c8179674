// Package etcdtest runs real etcd clusters on loopback, for tests. It builds etcd
// from the module in test/internal/etcd, which keeps the server out of our go.mod.
package etcdtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/outrigger-project/outrigger/internal/checkout"
)

// patience is generous, for a machine that is busy with other tests.
const patience = time.Minute

// NoSync is the flag that keeps a busy disk from stalling etcd, which would cost it its
// leader and its clients their calls. What it has written still outlasts a Kill.
const NoSync = "--unsafe-no-fsync"

// Cluster is a running etcd.
type Cluster []*Member

// Member is one of its processes.
type Member struct {
	// URL is where clients reach it, without TLS.
	URL string
	// DataDir holds its data.
	DataDir string
	// Conn is for a test's own calls.
	Conn *grpc.ClientConn

	command []string
	process *exec.Cmd
}

// Start launches a cluster, and stops it when the test ends. Only a benchmark's waits for the disk.
func Start(t testing.TB, size int, flags ...string) Cluster {
	t.Helper()
	if _, measured := t.(*testing.B); !measured {
		flags = append([]string{NoSync}, flags...)
	}
	c, err := Launch(t.TempDir(), size, flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

// Launch starts a cluster in dir and waits until it serves. The caller stops it.
// In flags, {client} stands for a member's URL.
func Launch(dir string, size int, flags ...string) (c Cluster, err error) {
	binary, err := built()
	if err != nil {
		return nil, err
	}
	addresses, err := FreeAddresses(2 * size)
	if err != nil {
		return nil, err
	}
	var peers []string
	for i := range size {
		peers = append(peers, fmt.Sprintf("m%d=http://%s", i, addresses[size+i]))
	}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	for i, named := range peers {
		name, peer, _ := strings.Cut(named, "=")
		m := &Member{URL: "http://" + addresses[i], DataDir: filepath.Join(dir, name)}
		m.command = []string{
			binary, "--name=" + name, "--data-dir=" + m.DataDir, "--listen-client-urls=" + m.URL, "--advertise-client-urls=" + m.URL,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=" + strings.Join(peers, ","),
			"--log-level=warn", "--log-outputs=" + m.DataDir + ".log",
		}
		for _, flag := range flags {
			m.command = append(m.command, strings.ReplaceAll(flag, "{client}", m.URL))
		}
		if m.Conn, err = grpc.NewClient(addresses[i], grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()); err != nil {
			return c, err
		}
		c = append(c, m)
		if err := m.Start(); err != nil {
			return c, err
		}
	}
	return c, c.Await()
}

// built is shared, since even a look at the build cache takes a second.
var built = sync.OnceValues(build)

func build() (string, error) {
	cmd := exec.Command("go", "tool", "-n", "go.etcd.io/etcd/server/v3")
	cmd.Dir = filepath.Join(checkout.Root(), "test", "internal", "etcd")
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("build etcd: %w\n%s", err, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// URLs returns the members' URLs.
func (c Cluster) URLs() (urls []string) {
	for _, m := range c {
		urls = append(urls, m.URL)
	}
	return urls
}

// Await waits until every running member serves a read.
func (c Cluster) Await() error {
	for _, m := range c.running() {
		err := retry(func(ctx context.Context) error {
			m.Conn.ResetConnectBackoff()
			_, err := pb.NewKVClient(m.Conn).Range(ctx, &pb.RangeRequest{Key: []byte("/")})
			return err
		})
		if err != nil {
			log, _ := os.ReadFile(m.DataDir + ".log")
			return fmt.Errorf("await etcd at %s: %w\n%s", m.URL, err, log)
		}
	}
	return nil
}

// Leader waits until a member leads, and returns it.
func (c Cluster) Leader() (leader *Member, err error) {
	err = retry(func(ctx context.Context) error {
		for _, leader = range c.running() {
			status, err := pb.NewMaintenanceClient(leader.Conn).Status(ctx, &pb.StatusRequest{})
			if err == nil && status.Leader == status.Header.MemberId {
				return nil
			}
		}
		return errors.New("etcd has no leader")
	})
	return leader, err
}

func (c Cluster) running() Cluster {
	return slices.DeleteFunc(slices.Clone(c), func(m *Member) bool { return m.process == nil })
}

func retry(try func(context.Context) error) (err error) {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		err = try(ctx)
		if cancel(); err == nil {
			break
		}
	}
	return err
}

// Stop kills every member.
func (c Cluster) Stop() {
	for _, m := range c {
		m.Kill()
		_ = m.Conn.Close() // it fails only if closed before
	}
}

// Start runs a member that is not running, and does not wait for it.
func (m *Member) Start() error {
	cmd := exec.Command(m.command[0], m.command[1:]...)
	cmd.Env = []string{} // etcd takes flags from ETCD_ variables
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	m.process = cmd
	return nil
}

// Kill ends a member as a crash would, if it is running.
func (m *Member) Kill() {
	if m.process != nil {
		_ = m.process.Process.Kill() // it may have ended by itself
		_ = m.process.Wait()
		m.process = nil
	}
}
