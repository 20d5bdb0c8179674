package main

import (
	"crypto/md5"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// A tree holds files by their paths, which have no leading slash.
type tree map[string]file

type file struct {
	mode fs.FileMode
	data []byte
}

// commonFiles returns what the package installs on every architecture.
func commonFiles() (tree, error) {
	files := tree{
		"usr/lib/outrigger/plugins":   {mode: fs.ModeDir | 0o755},
		"usr/lib/outrigger/manifests": {mode: fs.ModeDir | 0o755},
	}
	for path, shell := range map[string]string{
		"usr/share/bash-completion/completions/outrigger":    "bash",
		"usr/share/zsh/vendor-completions/_outrigger":        "zsh",
		"usr/share/fish/vendor_completions.d/outrigger.fish": "fish",
	} {
		script, err := ask("completion", shell)
		if err != nil {
			return nil, err
		}
		files[path] = file{0o644, script}
	}
	return files, files.read(0o644, map[string]string{
		"etc/outrigger/config.yaml":                "packaging/config.yaml",
		"usr/lib/systemd/system/outrigger.service": "packaging/outrigger.service",
		"usr/lib/systemd/system/outrigger.socket":  "packaging/outrigger.socket",
		"usr/lib/sysusers.d/outrigger.conf":        "packaging/outrigger.sysusers",
		"usr/share/lintian/overrides/outrigger":    "packaging/debian/lintian-overrides",
	})
}

// read adds a file at each path, with the content of its source.
func (t tree) read(mode fs.FileMode, sources map[string]string) error {
	for path, source := range sources {
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		t[path] = file{mode, data}
	}
	return nil
}

// debianPackage returns a .deb that installs binary and the common files.
func debianPackage(version, architecture string, binary []byte, common tree) ([]byte, error) {
	installed := maps.Clone(common)
	installed["usr/bin/outrigger"] = file{0o755, binary}
	control, err := controlFiles(version, architecture, installed)
	if err != nil {
		return nil, err
	}
	controlArchive, err := tarball(control)
	if err != nil {
		return nil, err
	}
	dataArchive, err := tarball(installed)
	if err != nil {
		return nil, err
	}
	deb := appendMember([]byte(arMagic), "debian-binary", []byte("2.0\n"))
	deb = appendMember(deb, "control.tar.gz", controlArchive)
	return appendMember(deb, "data.tar.gz", dataArchive), nil
}

// controlFiles returns what dpkg needs to know of the installed files.
func controlFiles(version, architecture string, installed tree) (tree, error) {
	var conffiles, sums []byte
	kibibytes := 0
	for _, path := range slices.Sorted(maps.Keys(installed)) {
		f := installed[path]
		kibibytes += (len(f.data) + 1023) / 1024
		switch {
		case f.mode.IsDir():
		case strings.HasPrefix(path, "etc/"):
			conffiles = fmt.Appendf(conffiles, "/%s\n", path)
		default:
			sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(f.data), path)
		}
	}
	description, err := os.ReadFile("packaging/debian/control")
	if err != nil {
		return nil, err
	}
	fields := fmt.Appendf(description, "Version: %s\nArchitecture: %s\nInstalled-Size: %d\n", version, architecture, kibibytes)
	files := tree{"control": {0o644, fields}, "conffiles": {0o644, conffiles}, "md5sums": {0o644, sums}}
	return files, files.read(0o755, map[string]string{
		"postinst": "packaging/debian/postinst",
		"prerm":    "packaging/debian/prerm",
		"postrm":   "packaging/debian/postrm",
	})
}
