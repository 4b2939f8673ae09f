package memfs

import (
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// file is an open file or folder. It outlives the removal of its name.
type file struct {
	fs       *FS
	node     *node
	path     string
	writable bool
	position int64
}

func (f *file) Read(p []byte) (int, error) {
	n, err := f.ReadAt(p, f.position)
	f.position += int64(n)
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.RLock()
	defer f.fs.mu.RUnlock()
	if f.node.isDir() || offset < 0 {
		return 0, pathError("read", f.path, fs.ErrInvalid)
	}
	if n := f.node.content.readAt(p, offset); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (f *file) Write(p []byte) (int, error) {
	n, err := f.WriteAt(p, f.position)
	f.position += int64(n)
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	if !f.writable || offset < 0 {
		return 0, pathError("write", f.path, fs.ErrInvalid)
	}
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.node.content.writeAt(p, offset)
	return len(p), nil
}

func (f *file) Stat() (vfs.FileInfo, error) {
	f.fs.mu.RLock()
	defer f.fs.mu.RUnlock()
	return info{name: path.Base(f.path), size: f.node.content.size, isDir: f.node.isDir()}, nil
}

func (*file) Preallocate(_, _ int64) error { return nil }
func (*file) Prefetch(_, _ int64) error    { return nil }
func (*file) Sync() error                  { return nil }
func (*file) SyncData() error              { return nil }
func (*file) SyncTo(int64) (bool, error)   { return true, nil }
func (*file) Fd() uintptr                  { return vfs.InvalidFd }
func (*file) Close() error                 { return nil }

type info struct {
	name  string
	size  int64
	isDir bool
}

func (i info) Name() string         { return i.name }
func (i info) Size() int64          { return i.size }
func (i info) IsDir() bool          { return i.isDir }
func (info) ModTime() time.Time     { return time.Time{} }
func (info) Sys() any               { return nil }
func (info) DeviceID() vfs.DeviceID { return vfs.DeviceID{} }

func (i info) Mode() fs.FileMode {
	if i.isDir {
		return fs.ModeDir | 0o755
	}
	return 0o644
}
