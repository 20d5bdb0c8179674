package main

import (
	"strings"
	"testing"
)

func TestObserverFlags_AreNeverIgnored(t *testing.T) {
	for args, want := range map[string]string{
		"--audit-log-maxsize=5":                        "--audit-log-path: the audit log has settings but no path",
		"--audit-policy-file=p":                        "no path",
		"--audit-log-path=a --audit-log-maxbackup=0":   "always bounded",
		"--audit-log-path=a --audit-log-maxsize=10M":   "audit-log-maxsize",
		"--audit-log-path=a --audit-log-maxbackup=1e9": "whole number",
		"--audit-log-path=- --audit-log-maxsize=5":     "standard output",
		"--max-connections=-1":                         "--max-connections is -1",
	} {
		if _, err := parse(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", args, err, want)
		}
	}
}
