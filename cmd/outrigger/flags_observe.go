package main

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/outrigger-project/outrigger/core"
)

func registerObserverFlags(set *pflag.FlagSet, c *core.Config) {
	set.IntVar(&c.Connections.Max, "max-connections", 2048, "how many connections may be open; 0 is any `number`")
	set.IntVar(&c.Connections.MaxPerSource, "max-connections-per-source", 1024, "how many connections one IP address may have; 0 is any `number`")
	set.StringVar(&c.Audit.Path, "audit-log-path", "", "the `file` for an audit log, or - for standard output (default: no audit log)")
	set.Var((*bound)(&c.Audit.MaxSizeMiB), "audit-log-maxsize", "the size, in `MiB`, at which the audit log becomes a backup (default 10)")
	set.Var((*bound)(&c.Audit.MaxBackups), "audit-log-maxbackup", "the `number` of the audit log's backups to keep (default 3)")
	set.StringVar(&c.Audit.PolicyFile, "audit-policy-file", "", "a `file` with an audit Policy (default: changes, refusals and reads of Secrets)")
	set.BoolVar(&c.Profiling, "profiling", false, "serve Go's profiles below /debug/pprof/")
}

// bound is a flag that refuses 0, which to kube-apiserver means no bound.
type bound int

func (b *bound) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("give a whole number from 1 up, since the audit log is always bounded")
	}
	*b = bound(n)
	return nil
}

func (b *bound) String() string { return strconv.Itoa(int(*b)) }

func (*bound) Type() string { return "int" }

func checkObserverFlags(c *core.Config) error {
	flag := "audit-log-*"
	if c.Audit.Path == "" || c.Audit.Path == "-" {
		flag = "audit-log-path"
	}
	if err := alone(flag, core.Config{Audit: c.Audit}); err != nil {
		return err
	}
	return errors.Join(liftAtZero("max-connections", &c.Connections.Max), liftAtZero("max-connections-per-source", &c.Connections.MaxPerSource))
}
