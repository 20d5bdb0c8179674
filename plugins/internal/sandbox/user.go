package sandbox

import (
	"errors"
	"fmt"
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

// Give makes u the owner of path, without following a link. A nil User is this
// process' own account.
func (u *User) Give(path string) error {
	uid, gid := os.Geteuid(), os.Getegid()
	if u != nil {
		uid, gid = int(u.UID), int(u.GID)
	}
	err := os.Lchown(path, uid, gid)
	if errors.Is(err, syscall.EPERM) {
		return fmt.Errorf("%w; to switch users, the server must run as root", err)
	}
	return err
}
