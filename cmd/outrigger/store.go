package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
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

// checkStoreFlags has core check each flag alone, so that its error can name the flag.
func checkStoreFlags(c *core.Config) error {
	s := &c.Store
	if s.SnapshotInterval == snapshotInterval {
		s.SnapshotInterval = 0
	} else if err := liftAtZero("snapshot-interval", &s.SnapshotInterval); err != nil {
		return err
	}
	for _, alone := range []struct {
		flag string
		cfg  core.StoreConfig
	}{
		{"max-store-size", core.StoreConfig{MaxSize: s.MaxSize}},
		{"snapshot-interval", core.StoreConfig{SnapshotInterval: s.SnapshotInterval}},
		{"recover", *s},
	} {
		if _, err := (core.Config{DataDir: ".", Etcd: c.Etcd, Store: alone.cfg}).Complete(); err != nil {
			return fmt.Errorf("--%s: %w", alone.flag, err)
		}
	}
	return nil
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
	if _, err := (core.Config{DataDir: ".", Store: core.StoreConfig{MaxSize: c.Store.MaxSize}, HistorySize: c.HistorySize}).Complete(); err != nil {
		return fmt.Errorf("--history-size: %w", err)
	}
	return nil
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

var errNoDataDir = errors.New("--data-dir is missing; name the server's data folder")

func dataDirFlag(cmd *cobra.Command) *string {
	cmd.DisableFlagsInUseLine, cmd.Flags().SortFlags = true, false
	return cmd.Flags().String("data-dir", "", "the server's data `folder`")
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check --data-dir DIR | check FILE", Short: "Look for damage in a stopped server's store, or in a backup"}
	dataDir := dataDirFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *dataDir != "" && len(args) == 0:
			return core.Check(cmd.Context(), *dataDir, cmd.OutOrStdout())
		case *dataDir != "" || len(args) != 1:
			return errors.New("give either --data-dir or the FILE of one backup")
		}
		from, err := openBackup(cmd, args[0])
		if err != nil {
			return err
		}
		defer from.Close()
		return core.CheckBackup(cmd.Context(), from, cmd.OutOrStdout())
	}
	return cmd
}

func compactCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "compact --data-dir DIR", Short: "Give the free space in a stopped server's store back to the disk", Args: arguments()}
	dataDir := dataDirFlag(cmd)
	var opts core.CompactOptions
	cmd.Flags().BoolVar(&opts.DropDamaged, "drop-damaged", false, "also delete the records that outrigger check names as damaged")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *dataDir == "" {
			return errNoDataDir
		}
		opts.Progress = cmd.OutOrStdout()
		return core.Compact(cmd.Context(), *dataDir, opts)
	}
	return cmd
}
