package main

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/outrigger-project/outrigger/core"
)

const snapshotInterval = 15 * time.Minute

func registerStoreFlags(set *pflag.FlagSet, c *core.StoreConfig) {
	set.Var((*byteSize)(&c.MaxSize), "max-store-size", "the `size` that store.db may grow to, such as 256Mi; 0 is all that its disk has")
	set.StringVar((*string)(&c.Recover), "recover", string(core.RecoverOff), "the `way` to meet a damaged store.db: off stops, and auto goes on from its last good snapshot")
	set.DurationVar(&c.SnapshotInterval, "snapshot-interval", snapshotInterval, "how long after a change the store's snapshot is renewed; 0 keeps none")
}

func checkStoreFlags(c *core.Config) error {
	s := &c.Store
	if s.SnapshotInterval == snapshotInterval {
		s.SnapshotInterval = 0
	} else if err := liftAtZero("snapshot-interval", &s.SnapshotInterval); err != nil {
		return err
	}
	return cmp.Or(
		alone("max-store-size", core.Config{Etcd: c.Etcd, Store: core.StoreConfig{MaxSize: s.MaxSize}}),
		alone("snapshot-interval", core.Config{Etcd: c.Etcd, Store: core.StoreConfig{SnapshotInterval: s.SnapshotInterval}}),
		alone("recover", core.Config{Etcd: c.Etcd, Store: *s}),
	)
}

const historySize = 4 << 20

func registerHistoryFlag(set *pflag.FlagSet, c *core.Config) {
	c.HistorySize = historySize
	set.Var((*byteSize)(&c.HistorySize), "history-size", "the `size` that objects' earlier versions may take in the store; 0 keeps none")
}

func checkHistoryFlag(c *core.Config) error {
	switch c.HistorySize {
	case historySize: // core's default is less in a small store
		c.HistorySize = 0
	case 0:
		c.HistorySize = -1
	}
	return alone("history-size", core.Config{Store: core.StoreConfig{MaxSize: c.Store.MaxSize}, HistorySize: c.HistorySize})
}

func registerEncryptionFlags(set *pflag.FlagSet, c *core.Config) {
	set.StringVar(&c.Encryption.KeyFile, "encryption-key-file", "", "the `file` with the key to Secrets, made at the first start (default DIR/pki/encryption.key)")
}

// byteSize is written as Kubernetes writes one, with or without a final B.
type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	return resource.NewQuantity(int64(*b), resource.BinarySI).String()
}

func (b *byteSize) Set(text string) error {
	if n := len(text); n > 1 && text[n-1] == 'B' {
		text = text[:n-1]
	}
	const longest = 20 // an exponent of any length would be worked out
	if len(text) <= longest && !strings.ContainsAny(text, "eE") {
		if size, err := resource.ParseQuantity(text); err == nil && size.Sign() >= 0 && size.MilliValue()%1000 == 0 && size.CmpInt64(1<<50) <= 0 {
			*b = byteSize(size.Value())
			return nil
		}
	}
	return errors.New("give a size such as 256Mi or 1Gi")
}
