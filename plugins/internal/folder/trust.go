package folder

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
)

// checkTrust refuses what anyone but root and the server's own user can write,
// since they could then run code as the server.
func checkTrust(path string, info fs.FileInfo) error {
	stat := statOf(info)
	if stat.Uid != 0 && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to user %d, who could run code as the server; chown it to root or to the server's user", path, stat.Uid)
	}
	if perm := info.Mode().Perm(); perm&0o002 != 0 || perm&0o020 != 0 && !isPrivateGroup(stat.Gid) {
		return fmt.Errorf("others can write to %s (mode %#o), and so run code as the server; run chmod go-w on it", path, perm)
	}
	return nil
}

// isPrivateGroup recognizes the group that many systems make for each user
// alone. Their umask is 002, so all that such a user creates is group-writable.
func isPrivateGroup(gid uint32) bool {
	if os.Geteuid() == 0 || int(gid) != os.Getegid() {
		return false
	}
	account, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if err != nil {
		return false
	}
	group, err := user.LookupGroupId(account.Gid)
	return err == nil && group.Name == account.Username && group.Gid == strconv.Itoa(int(gid))
}
