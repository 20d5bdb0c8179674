package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
)

// Reference is Kubernetes' own control plane, on loopback.
type Reference struct {
	// Config is the administrator's.
	Config *rest.Config

	dir       string
	etcd      etcdtest.Cluster
	processes []*Process
}

// LaunchReference builds etcd, and starts it with kube-apiserver and
// kube-controller-manager from PATH. Their files go in dir. The caller stops them.
func LaunchReference(dir string) (*Reference, error) {
	for _, name := range []string{"kube-apiserver", "kube-controller-manager"} {
		if _, err := exec.LookPath(name); err != nil {
			return nil, fmt.Errorf("%s is not on PATH: install the Kubernetes 1.34 server programs (conda-forge: kubernetes-server=1.34.3)", name)
		}
	}
	r := &Reference{dir: dir}
	if err := r.launch(); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// Stop kills the programs, whose data is of no further use.
func (r *Reference) Stop() {
	for _, p := range slices.Backward(r.processes) {
		p.Kill()
	}
	r.etcd.Stop()
}

func (r *Reference) launch() error {
	etcd, err := etcdtest.Launch(r.dir, 1)
	if err != nil {
		return err
	}
	r.etcd = etcd
	addresses, err := etcdtest.FreeAddresses(1)
	if err != nil {
		return err
	}
	_, port, _ := strings.Cut(addresses[0], ":")
	kubeconfig, err := r.writeCredentials("https://" + addresses[0])
	if err != nil {
		return err
	}
	server, err := r.start("kube-apiserver", "--etcd-servers="+etcd[0].URL, "--bind-address=127.0.0.1", "--secure-port="+port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--cert-dir=certs",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=https://127.0.0.1", "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key")
	if err != nil {
		return err
	}
	if r.Config, err = awaitReady(server, kubeconfig, ""); err != nil {
		return err
	}
	_, err = r.start("kube-controller-manager", "--kubeconfig="+kubeconfig, "--bind-address=127.0.0.1", "--secure-port=0",
		"--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=400",
		"--controllers=garbagecollector,namespace,clusterrole-aggregation,resourcequota")
	return err
}

func (r *Reference) start(name string, args ...string) (*Process, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir = r.dir
	p, err := spawn(cmd)
	if err != nil {
		return nil, err
	}
	r.processes = append(r.processes, p)
	return p, nil
}

// writeCredentials returns the path of the administrator's kubeconfig.
func (r *Reference) writeCredentials(url string) (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return "", err
	}
	token, path := rand.Text(), filepath.Join(r.dir, "admin.kubeconfig")
	return path, errors.Join(
		os.WriteFile(filepath.Join(r.dir, "sa.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600),
		os.WriteFile(filepath.Join(r.dir, "tokens.csv"), []byte(token+",admin,1,system:masters\n"), 0o600),
		clientcmd.WriteToFile(clientcmdapi.Config{
			CurrentContext: "reference",
			Contexts:       map[string]*clientcmdapi.Context{"reference": {Cluster: "reference", AuthInfo: "admin"}},
			Clusters:       map[string]*clientcmdapi.Cluster{"reference": {Server: url, CertificateAuthority: "certs/apiserver.crt"}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: token}},
		}, path),
	)
}
