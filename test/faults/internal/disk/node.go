//go:build linux

package disk

import (
	"context"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// node is a file as FUSE calls it.
type node struct {
	fs.Inode
	disk *Disk
	file *file
}

func (n *node) describe(attr *fuse.Attr) {
	attr.Mode, attr.Size, attr.Nlink = n.file.mode, uint64(len(n.file.data)), 1
	attr.Owner = fuse.Owner{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())}
}

// child returns the one node of a file, since the kernel keeps locks and pages by node.
func (n *node) child(ctx context.Context, name string, out *fuse.EntryOut) *fs.Inode {
	c := &node{disk: n.disk, file: n.file.entries[name]}
	c.describe(&out.Attr)
	return n.NewInode(ctx, c, fs.StableAttr{Mode: c.file.mode & syscall.S_IFMT, Ino: n.disk.number(c.file)})
}

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	if n.file.entries[name] == nil {
		return nil, syscall.ENOENT
	}
	return n.child(ctx, name, out), 0
}

func (n *node) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	var entries []fuse.DirEntry
	for _, name := range slices.Sorted(maps.Keys(n.file.entries)) {
		f := n.file.entries[name]
		entries = append(entries, fuse.DirEntry{Name: name, Mode: f.mode, Ino: n.disk.number(f)})
	}
	return fs.NewListDirStream(entries), 0
}

func (n *node) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	n.describe(&out.Attr)
	return 0
}

func (n *node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	*out = fuse.StatfsOut{Blocks: 1 << 20, Bfree: 1 << 19, Bavail: 1 << 19, Bsize: 4096, Frsize: 4096, NameLen: 255}
	return 0
}

func (n *node) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) { return nil, 0, 0 }

func (n *node) Read(_ context.Context, _ fs.FileHandle, dest []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	return fuse.ReadResultData(dest[:copy(dest, n.file.data[min(int(offset), len(n.file.data)):])]), 0
}

func (n *node) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	return uint32(len(data)), n.disk.step(func() syscall.Errno {
		n.file.change(edit{int(offset), slices.Clone(data)})
		return 0
	})
}

func (n *node) Setattr(_ context.Context, _ fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	return n.disk.step(func() syscall.Errno {
		if mode, ok := in.GetMode(); ok {
			n.file.mode = n.file.mode&syscall.S_IFMT | mode
		}
		if size, ok := in.GetSize(); ok {
			n.file.change(edit{offset: int(size)})
		}
		n.describe(&out.Attr)
		return 0
	})
}

func (n *node) Allocate(_ context.Context, _ fs.FileHandle, offset, size uint64, mode uint32) syscall.Errno {
	return n.disk.step(func() syscall.Errno {
		if end := int(offset + size); mode == 0 && end > len(n.file.data) {
			n.file.change(edit{offset: end})
		}
		return 0
	})
}

func (n *node) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	n.disk.awaitTurn()
	return n.disk.step(func() syscall.Errno {
		if n.file.sync(); n.IsDir() {
			n.disk.syncFolder(n.file)
		}
		return 0
	})
}

func (n *node) Mknod(ctx context.Context, name string, mode, _ uint32, out *fuse.EntryOut) (child *fs.Inode, errno syscall.Errno) {
	errno = n.disk.step(func() syscall.Errno {
		if n.file.entries[name] != nil {
			return syscall.EEXIST
		}
		n.disk.move(newFile(mode), place{}, place{n.file, name})
		child = n.child(ctx, name, out)
		return 0
	})
	return child, errno
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.Mknod(ctx, name, mode|syscall.S_IFDIR, 0, out)
}

func (n *node) Create(ctx context.Context, name string, _, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	child, errno := n.Mknod(ctx, name, mode|syscall.S_IFREG, 0, out)
	return child, nil, 0, errno
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno { return n.moveTo(name, place{}) }

func (n *node) Rmdir(_ context.Context, name string) syscall.Errno { return n.moveTo(name, place{}) }

func (n *node) Rename(_ context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	folder, ok := parent.(*node)
	if !ok || flags != 0 {
		return syscall.EINVAL
	}
	return n.moveTo(name, place{folder.file, newName})
}

func (n *node) moveTo(name string, to place) syscall.Errno {
	return n.disk.step(func() syscall.Errno {
		f := n.file.entries[name]
		removed := f
		if to.folder != nil {
			removed = to.folder.entries[to.name]
		}
		switch {
		case f == nil:
			return syscall.ENOENT
		case removed != nil && len(removed.entries) > 0:
			return syscall.ENOTEMPTY
		}
		n.disk.move(f, place{n.file, name}, to)
		return 0
	})
}
