package main

import (
	"strings"
	"testing"
)

func TestStoreFlags_ReadSizesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "64Mi": 64 << 20, "64MiB": 64 << 20, "1.5Gi": 3 << 29, "100MB": 1e8, "4194304": 4 << 20} {
		if c, err := parse("--max-store-size=" + text); err != nil || c.Store.MaxSize != want {
			t.Errorf("%s is %d, %v; want %d", text, c.Store.MaxSize, err, want)
		}
	}
}

func TestHistoryFlag_FollowsASmallStoreUnlessItIsSet(t *testing.T) {
	for args, want := range map[string]int64{
		"": 4 << 20, "--max-store-size=16Mi": 1 << 20, "--max-store-size=16Mi --history-size=2Mi": 2 << 20, "--history-size=0": -1,
	} {
		c, err := parse(strings.Fields(args)...)
		if err == nil {
			c, err = c.Complete()
		}
		if err != nil || c.HistorySize != want {
			t.Errorf("%q gives %d, %v; want %d", args, c.HistorySize, err, want)
		}
	}
}

func TestStoreFlags_AreNamedInTheirErrors(t *testing.T) {
	const etcd = " --etcd-servers=http://127.0.0.1:2379"
	for _, args := range []string{
		"--max-store-size=64", "--max-store-size=64m", "--max-store-size=-1Gi", "--max-store-size=1e999999999", "--max-store-size=big", "--max-store-size=",
		"--history-size=1Ki", "--history-size=1Gi", "--history-size=-1", "--history-size=8Mi --max-store-size=16Mi",
		"--recover=yes", "--recover=auto --snapshot-interval=0", "--snapshot-interval=-1s",
		"--max-store-size=1Gi" + etcd, "--recover=auto" + etcd, "--snapshot-interval=1m" + etcd,
	} {
		flag, _, _ := strings.Cut(args, "=")
		if _, err := parse(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: error = %v, want one that names the flag", args, err)
		}
	}
}
