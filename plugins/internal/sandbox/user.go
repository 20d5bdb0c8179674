package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
)

// User is an account of this machine.
type User struct {
	UID, GID uint32
	Groups   []uint32
}

// LookupUser resolves an account's name, or UID:GID. It returns nil for the
// empty name, and for the account that this process runs as.
func LookupUser(name string) (*User, error) {
	if name == "" {
		return nil, nil
	}
	ids := strings.Split(name, ":")
	if len(ids) != 2 {
		account, err := user.Lookup(name)
		if err != nil {
			return nil, fmt.Errorf("look up user %q: %w; create the account, or write UID:GID", name, err)
		}
		groups, err := account.GroupIds()
		if err != nil {
			return nil, fmt.Errorf("look up the groups of user %q: %w", name, err)
		}
		ids = append([]string{account.Uid, account.Gid}, groups...)
	}
	numbers := make([]uint32, len(ids))
	for i, id := range ids {
		n, err := strconv.ParseUint(id, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("look up user %q: %q is not a number; write a name, or UID:GID", name, id)
		}
		numbers[i] = uint32(n)
	}
	u := &User{UID: numbers[0], GID: numbers[1], Groups: numbers[2:]}
	if int(u.UID) == os.Geteuid() && int(u.GID) == os.Getegid() {
		return nil, nil
	}
	return u, nil
}

// Give makes u the owner of a folder and all in it, unless the folder is u's
// already. A nil User is this process' own account.
func (u *User) Give(folder string) error {
	uid, gid := os.Geteuid(), os.Getegid()
	if u != nil {
		uid, gid = int(u.UID), int(u.GID)
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(folder, &stat); err == nil && int(stat.Uid) == uid {
		return nil
	}
	err := walk(folder, func(root *os.Root, name string, _ fs.DirEntry) error {
		if name == "." {
			return nil // it goes last, so that an interrupted change is taken up again
		}
		return root.Lchown(name, uid, gid)
	})
	if err == nil {
		err = os.Chown(folder, uid, gid)
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; to switch users, the server must run as root", err)
	}
	return err
}

// IsStranger reports whether u is neither root nor the owner of this process' files.
func (u *User) IsStranger() bool { return u.UID != 0 && int(u.UID) != os.Geteuid() }
