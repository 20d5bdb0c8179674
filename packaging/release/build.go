package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

const (
	mainPackage = "./cmd/outrigger"
	stripped    = "-ldflags=-s -w"
)

// platform is what a binary is built for.
type platform struct {
	name         string
	goos, goarch string
	// debian is the architecture of its .deb, if it has one.
	debian string
}

func platforms() []platform {
	return []platform{
		{name: "linux_amd64", goos: "linux", goarch: "amd64", debian: "amd64"},
		{name: "linux_arm64", goos: "linux", goarch: "arm64", debian: "arm64"},
		{name: "linux_armv7", goos: "linux", goarch: "arm", debian: "armhf"},
		{name: "darwin_amd64", goos: "darwin", goarch: "amd64"},
		{name: "darwin_arm64", goos: "darwin", goarch: "arm64"},
	}
}

// build returns the server's executable.
func (p platform) build() ([]byte, error) {
	dir, err := os.MkdirTemp("", "outrigger-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "outrigger")
	cmd := goCommand("build", stripped, "-o", path, mainPackage)
	cmd.Env = append(cmd.Environ(), "GOOS="+p.goos, "GOARCH="+p.goarch)
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("build for %s: %w", p.name, err)
	}
	return os.ReadFile(path)
}

// ask returns what a build for this machine prints.
func ask(args ...string) ([]byte, error) {
	answer, err := goCommand(append([]string{"run", stripped, mainPackage}, args...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("run outrigger %s: %w", args[0], err)
	}
	return answer, nil
}

// ownVersion returns Outrigger's version, without that of Kubernetes.
func ownVersion() (string, error) {
	line, err := ask("version")
	if err != nil {
		return "", err
	}
	match := regexp.MustCompile(`\+outrigger\.(\d+\.\d+\.\d+)\s`).FindSubmatch(line)
	if match == nil {
		return "", fmt.Errorf("find the version in %q: it must have the form +outrigger.1.2.3", line)
	}
	return string(match[1]), nil
}

func goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	return cmd
}
