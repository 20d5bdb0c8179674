package dist

import (
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-project/outrigger/test/internal/harness"
)

func TestChecksums_CoverEveryFile(t *testing.T) {
	var want []string
	for suffix := range strings.FieldsSeq("linux_amd64 amd64.deb linux_arm64 arm64.deb linux_armv7 armhf.deb darwin_amd64 darwin_arm64") {
		want = append(want, filepath.Base(released(suffix))+": OK")
	}
	harness.Run(t, commandIn(inCheckout("dist"), "sha256sum", "--check", "--strict", "SHA256SUMS")).Is(strings.Join(want, " "))

	entries, err := os.ReadDir(inCheckout("dist"))
	if err != nil || len(entries) != len(want)+1 {
		t.Errorf("dist holds %v, %v; want only SHA256SUMS and its files", entries, err)
	}
}

func TestLinuxBinaries_AreStaticAndInTheirPackages(t *testing.T) {
	for name, tc := range map[string]struct {
		machine elf.Machine
		level   debug.BuildSetting
		debian  string
	}{
		"linux_amd64": {elf.EM_X86_64, debug.BuildSetting{Key: "GOAMD64", Value: "v1"}, "amd64"},
		"linux_arm64": {elf.EM_AARCH64, debug.BuildSetting{Key: "GOARM64", Value: "v8.0"}, "arm64"},
		"linux_armv7": {elf.EM_ARM, debug.BuildSetting{Key: "GOARM", Value: "7"}, "armhf"},
	} {
		t.Run(name, func(t *testing.T) {
			binary, err := elf.Open(released(name))
			check(t, err)
			defer binary.Close()
			if binary.Machine != tc.machine {
				t.Errorf("it is for %s, want %s", binary.Machine, tc.machine)
			}
			for _, segment := range binary.Progs {
				if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
					t.Errorf("it has a %s segment, so it is not static", segment.Type)
				}
			}
			info, err := buildinfo.ReadFile(released(name))
			check(t, err)
			if !slices.Contains(info.Settings, tc.level) {
				t.Errorf("it was built with %v, want %v", info.Settings, tc.level)
			}

			deb, unpacked := released(tc.debian+".deb"), t.TempDir()
			harness.Run(t, exec.Command("dpkg-deb", "--show", "--showformat=${Package} ${Version} ${Architecture}", deb)).Is("outrigger " + version() + " " + tc.debian)
			harness.Run(t, exec.Command("dpkg-deb", "--extract", deb, unpacked)).OK()
			harness.Run(t, exec.Command("cmp", released(name), filepath.Join(unpacked, "usr/bin/outrigger"))).OK()
		})
	}
}

// macOS has no static programs: its system calls go through its own libraries.
func TestMacBinaries_NeedOnlyTheSystem(t *testing.T) {
	for name, processor := range map[string]macho.Cpu{"darwin_amd64": macho.CpuAmd64, "darwin_arm64": macho.CpuArm64} {
		t.Run(name, func(t *testing.T) {
			binary, err := macho.Open(released(name))
			check(t, err)
			defer binary.Close()
			if binary.Cpu != processor {
				t.Errorf("it is for %s, want %s", binary.Cpu, processor)
			}
			libraries, err := binary.ImportedLibraries()
			check(t, err)
			for _, library := range libraries {
				if !strings.HasPrefix(library, "/usr/lib/") && !strings.HasPrefix(library, "/System/Library/") {
					t.Errorf("it needs %s", library)
				}
			}
		})
	}
}

func TestEveryPackage_BuildsForMacOSAndFor32Bits(t *testing.T) {
	for goos, goarch := range map[string]string{"darwin": "arm64", "linux": "arm"} {
		build(t, crossBuild(goos, goarch, "./..."))
	}
}

func crossBuild(goos, goarch string, args ...string) *exec.Cmd {
	cmd := commandIn(harness.Root(), "go", append([]string{"build"}, args...)...)
	cmd.Env = append(cmd.Environ(), "GOOS="+goos, "GOARCH="+goarch, "GOARM=7")
	return cmd
}

func TestDist_GivesTheSameBytesElsewhere(t *testing.T) {
	tarball, source := filepath.Join(t.TempDir(), "source.tar"), filepath.Join(t.TempDir(), "another folder")
	harness.Run(t, commandIn(publish(t), "git", "archive", "--output", tarball, "HEAD")).OK()
	check(t, os.Mkdir(source, 0o700))

	// In a user namespace it is not root, and yet has the use of Go's caches.
	cmd := commandIn(source, "unshare", "--map-user=1234", "--map-group=1234", "sh", "-ec", `umask 077; tar -xf "$0"; make dist`, tarball)
	cmd.Env = append(cmd.Environ(), "TZ=Asia/Tokyo", "GOFLAGS=-tags=netgo", "GOAMD64=v3", "GOARM=6", "CGO_ENABLED=1")
	build(t, cmd)

	if got, want := read(t, filepath.Join(source, "dist/SHA256SUMS")), read(t, inCheckout("dist/SHA256SUMS")); got != want {
		t.Errorf("the second build has\n%s\nand the first\n%s", got, want)
	}
}
