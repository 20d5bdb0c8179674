package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/core/coretest"
)

func TestCerts_ShowEachStepOfARotation(t *testing.T) {
	s := coretest.Start(t)
	for _, step := range []struct {
		args, want string
		status     int
	}{
		{"list", `client +\w{12} +- +in use`, 0},
		{"rotate finish client", `no rotation to finish; outrigger certs rotate begin`, 1},
		{"rotate begin client", `client +\w{12} +\w{12} +rotating`, 0},
		{"rotate cancel client", `client +\w{12} +- +in use`, 0},
		{"rotate begin serving", `serving +\w{12} +\w{12} +rotating`, 0},
		{"rotate finish serving", `serving +\w{12} +- +in use`, 0},
		{"rotate begin root", `no CA named "root"`, 1},
	} {
		output, status := outrigger(t, append(strings.Fields("certs "+step.args), "--data-dir", s.DataDir)...)
		if status != step.status || !regexp.MustCompile(step.want).MatchString(output) {
			t.Errorf("certs %s ends with %d, want %d and %s in:\n%s", step.args, status, step.status, step.want, output)
		}
	}
}
