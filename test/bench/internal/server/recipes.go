package server

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// Outrigger's files, within its folder.
const (
	StoreFile  = "data/store.db"
	Kubeconfig = "data/admin.kubeconfig"
)

// Outrigger has its default configuration. It is built unless binary names it.
func Outrigger(ctx context.Context, binary string) (Recipe, error) {
	binary, err := program{name: "outrigger", module: ".", pkg: "./cmd/outrigger", tags: releaseTags}.unless(ctx, binary)
	return Recipe{Programs: []string{binary}, caFile: "data/pki/ca.crt", commands: func(p ports) [][]string {
		return [][]string{{"serve", "--data-dir=data", "--secure-port=" + p.api, "--token-auth-file=" + tokenFile}}
	}}, err
}

// Floor is the least that a server on net/http and bbolt can cost.
func Floor(ctx context.Context) (Recipe, error) {
	binary, err := program{name: "floor", module: "test", pkg: "./bench/floor"}.build(ctx)
	return Recipe{Programs: []string{binary}, Bare: true, caFile: certFile, commands: func(p ports) [][]string {
		return [][]string{{"-address=" + loopback + ":" + p.api, "-cert=" + certFile, "-key=" + keyFile, "-tokens=" + tokenFile}}
	}}, err
}

// OnEtcd is kube-apiserver on one etcd.
func OnEtcd(ctx context.Context) (Recipe, error) {
	return kubernetes(ctx, program{name: "etcd", module: "test/internal/etcd", pkg: "go.etcd.io/etcd/server/v3"}, func(p ports) []string {
		clients, peers := plainURL(p.store), plainURL(p.peer)
		return []string{
			"--data-dir=etcd", "--log-level=warn", "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
			"--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers, "--initial-cluster=default=" + peers,
		}
	})
}

// OnKine is kube-apiserver on kine, with its default SQLite settings.
func OnKine(ctx context.Context) (Recipe, error) {
	kine := program{
		name: "kine", module: "test/internal/kine", pkg: "github.com/k3s-io/kine", cgo: true,
		// Those of its releases, less NATS, which would only make it larger.
		tags: "sqlite_unlock_notify,sqlite_vtable,sqlite_stat4,sqlite_preupdate_hook,sqlite_math_functions,sqlite_dbstat,sqlite_column_metadata",
	}
	return kubernetes(ctx, kine, func(p ports) []string {
		return []string{"--listen-address=" + loopback + ":" + p.store, "--metrics-bind-address=0"}
	})
}

func plainURL(port string) string { return "http://" + loopback + ":" + port }

func kubernetes(ctx context.Context, store program, storeFlags func(ports) []string) (Recipe, error) {
	apiserver, err := findAPIServer(ctx)
	if err != nil {
		return Recipe{}, err
	}
	binary, err := store.build(ctx)
	return Recipe{Programs: []string{binary, apiserver}, caFile: certFile, commands: func(p ports) [][]string {
		return [][]string{storeFlags(p), {
			"--etcd-servers=" + plainURL(p.store), "--bind-address=" + loopback, "--advertise-address=" + loopback, "--secure-port=" + p.api,
			"--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile, "--token-auth-file=" + tokenFile, "--authorization-mode=RBAC",
			"--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer=https://" + loopback,
			"--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
			// These spare it work that Outrigger does not do, and let all watchers share the connection.
			"--endpoint-reconciler-type=none", "--enable-priority-and-fairness=false", "--profiling=false",
			"--http2-max-streams-per-connection=1000",
		}}
	}}, err
}

func findAPIServer(ctx context.Context) (string, error) {
	const advice = "get it with `micromamba create -p DIR -c conda-forge kubernetes-server=1.34.3` and put DIR/bin on PATH, " +
		"or leave the peers out with -servers=outrigger,floor"
	path, err := exec.LookPath("kube-apiserver")
	if err != nil {
		return "", errors.New("kube-apiserver 1.34 is not on PATH: " + advice)
	}
	version, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("run %s --version: %w", path, err)
	}
	if !strings.Contains(string(version), " v1.34.") {
		return "", fmt.Errorf("%s is %q, not 1.34: %s", path, strings.TrimSpace(string(version)), advice)
	}
	return path, nil
}
