package replicas

import (
	"errors"
	"os/exec"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/outrigger-project/outrigger/internal/etcdtest"
	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestServe_SaysInOneLineWhatIsWrongWithEtcd(t *testing.T) {
	t.Parallel()
	free, err := etcdtest.FreeAddresses(1)
	harness.Must(t, err)
	plain, secure, empty := "--etcd-servers=http://"+free[0], "--etcd-servers=https://"+free[0], harness.File(t, "empty.pem", "")
	for want, flags := range map[string][]string{
		"--etcd-servers: .*connection refused.*start etcd": {plain},
		"--etcd-servers: .*give a URL":                     {"--etcd-servers=" + free[0]},
		"--etcd-prefix: --etcd-servers is missing":         {"--etcd-prefix=/a"},
		"--etcd-prefix: .*give one such as":                {plain, "--etcd-prefix=/"},
		"--etcd-cafile: .*write https://":                  {plain, "--etcd-cafile=" + empty},
		"--etcd-keyfile: .*give both":                      {secure, "--etcd-certfile=" + empty},
		"empty.pem holds no certificate; name":             {secure, "--etcd-cafile=" + empty},
	} {
		harness.Outrigger.Run(t, append([]string{"serve", "--secure-port=0", "--data-dir", t.TempDir()}, flags...)...).Refuses(`^outrigger: (?-s:.*` + want + `.*)\n$`)
	}
}

func TestServe_EndsWhenItsStoreIsDeleted(t *testing.T) {
	s := newSite(t, 1)
	process := harness.Background(t, harness.Outrigger.Command(t, "serve", "--secure-port=0", "--data-dir", t.TempDir(), "--etcd-servers="+s.etcd[0].URL))
	process.AwaitOutput(t, "is serving")
	_, err := pb.NewKVClient(s.etcd[0].Conn).DeleteRange(t.Context(), &pb.DeleteRangeRequest{Key: []byte("/outrigger/"), RangeEnd: []byte("/outrigger0")})
	harness.Must(t, err)
	if exit, ok := errors.AsType[*exec.ExitError](process.Wait()); !ok || exit.ExitCode() != 1 {
		t.Errorf("the server did not fail:\n%s", process.Output())
	}
	process.AwaitOutput(t, "\noutrigger: [^\n]*restored, replaced or deleted")
}
