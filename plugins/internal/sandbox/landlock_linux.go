package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock's interface that brought what we use.
const (
	abiTruncate = 3 // the least we accept: before it, any file could be emptied
	abiIoctl    = 5
	abiScopes   = 6
	abiSockets  = 9
)

const (
	readAccess = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// writeAccess leaves out device nodes, which would open the disk itself.
	writeAccess = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	// fileAccess is what a rule may allow on anything but a folder.
	fileAccess = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// systemPaths are what an interpreter or a dynamically linked program needs to
// start. Any of them may be missing.
func systemPaths() Paths {
	return Paths{
		Read: []string{
			"/bin", "/sbin", "/lib", "/lib64",
			"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/local/bin", "/usr/local/lib",
			"/etc/ld.so.cache", "/etc/localtime", "/dev/random", "/dev/urandom", "/dev/zero",
		},
		Write: []string{"/dev/null"},
	}
}

// restrictThread confines the calling thread, for good, to the executable's
// folder, the system's paths and the given ones.
func restrictThread(bin string, paths *Paths) error {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || abi < abiTruncate {
		return errors.New("this kernel lacks Landlock version 3; use Linux 6.2 or later with Landlock enabled, or remove paths")
	}
	rules, err := newRuleset(abi)
	if err != nil {
		return err
	}
	defer unix.Close(rules.fd)

	system := systemPaths()
	for _, set := range []struct {
		paths    []string
		access   uint64
		optional bool
	}{
		{system.Read, readAccess, true},
		{system.Write, writeAccess, true},
		{[]string{bin}, readAccess, false},
		{paths.Read, readAccess, false},
		{paths.Write, writeAccess, false},
	} {
		for _, path := range set.paths {
			if err := rules.allow(path, set.access); err != nil && (!set.optional || !errors.Is(err, fs.ErrNotExist)) {
				return fmt.Errorf("allow %s: %w", path, err)
			}
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(rules.fd), 0, 0); errno != 0 {
		return fmt.Errorf("enforce the Landlock rules: %w", errno)
	}
	return nil
}

type ruleset struct {
	fd      int
	handled uint64
}

// newRuleset denies all that this version of Landlock can deny of files.
func newRuleset(abi uintptr) (ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1}
	if abi >= abiIoctl {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if abi >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	if abi >= abiSockets {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return ruleset{}, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	return ruleset{fd: int(fd), handled: attr.Handled_access_fs}, nil
}

func (r ruleset) allow(path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
