package disk

import (
	"errors"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// guardedFS never reports a failed write, because Pebble answers one with a panic or
// a hang. It tells health instead, and once the folder has failed it drops every
// change. So a write is known to have happened only if health has no error after it.
type guardedFS struct {
	vfs.FS
	health *health
}

func (g guardedFS) Unwrap() vfs.FS { return g.FS }

func (g guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return g.open(func() (vfs.File, error) { return g.FS.Create(name, category) }), nil
}

func (g guardedFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return g.open(func() (vfs.File, error) { return g.FS.OpenReadWrite(name, category, opts...) }), nil
}

func (g guardedFS) ReuseForWrite(oldname, newname string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return g.open(func() (vfs.File, error) { return g.FS.ReuseForWrite(oldname, newname, category) }), nil
}

func (g guardedFS) OpenDir(name string) (vfs.File, error) {
	return g.open(func() (vfs.File, error) { return g.FS.OpenDir(name) }), nil
}

func (g guardedFS) open(open func() (vfs.File, error)) vfs.File {
	var file vfs.File = droppedFile{}
	g.health.persist(func() error {
		opened, err := open()
		if err == nil {
			file = guardedFile{File: opened, health: g.health}
		}
		return err
	})
	return file
}

func (g guardedFS) Link(oldname, newname string) error {
	g.health.persist(func() error { return g.FS.Link(oldname, newname) })
	return nil
}

func (g guardedFS) Rename(oldname, newname string) error {
	g.health.persist(func() error { return g.FS.Rename(oldname, newname) })
	return nil
}

func (g guardedFS) MkdirAll(dir string, perm fs.FileMode) error {
	g.health.persist(func() error { return g.FS.MkdirAll(dir, perm) })
	return nil
}

func (g guardedFS) Remove(name string) error    { return g.remove(g.FS.Remove, name) }
func (g guardedFS) RemoveAll(name string) error { return g.remove(g.FS.RemoveAll, name) }

func (g guardedFS) remove(remove func(string) error, name string) error {
	g.health.persist(func() error {
		if err := remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return nil
}

// Lock does nothing: the folder's own lock covers all that is in it.
func (guardedFS) Lock(string) (io.Closer, error) { return droppedFile{}, nil }

type guardedFile struct {
	vfs.File
	health *health
}

func (f guardedFile) Write(p []byte) (int, error) {
	rest := p
	f.health.persist(func() error {
		n, err := f.File.Write(rest)
		rest = rest[n:]
		return err
	})
	return len(p), nil
}

func (f guardedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.health.persist(func() error {
		_, err := f.File.WriteAt(p, offset)
		return err
	})
	return len(p), nil
}

// Preallocate is only a hint, so its error fails nothing.
func (f guardedFile) Preallocate(offset, length int64) error {
	if f.health.err() != nil {
		return nil
	}
	return f.File.Preallocate(offset, length)
}

func (f guardedFile) Sync() error {
	f.health.once(f.File.Sync)
	return nil
}

func (f guardedFile) SyncData() error {
	f.health.once(f.File.SyncData)
	return nil
}

func (f guardedFile) SyncTo(length int64) (fullSync bool, _ error) {
	f.health.once(func() (err error) {
		fullSync, err = f.File.SyncTo(length)
		return err
	})
	return fullSync, nil
}

func (f guardedFile) Close() error {
	err := f.File.Close() // even in a failed folder, to give the descriptor back
	f.health.once(func() error { return err })
	return nil
}

// droppedFile is what a failed folder opens for writing.
type droppedFile struct{}

func (droppedFile) Read([]byte) (int, error)               { return 0, io.EOF }
func (droppedFile) ReadAt([]byte, int64) (int, error)      { return 0, io.EOF }
func (droppedFile) Write(p []byte) (int, error)            { return len(p), nil }
func (droppedFile) WriteAt(p []byte, _ int64) (int, error) { return len(p), nil }
func (droppedFile) Preallocate(_, _ int64) error           { return nil }
func (droppedFile) Prefetch(_, _ int64) error              { return nil }
func (droppedFile) Stat() (vfs.FileInfo, error)            { return droppedInfo{}, nil }
func (droppedFile) Sync() error                            { return nil }
func (droppedFile) SyncData() error                        { return nil }
func (droppedFile) SyncTo(int64) (bool, error)             { return true, nil }
func (droppedFile) Fd() uintptr                            { return vfs.InvalidFd }
func (droppedFile) Close() error                           { return nil }

// droppedInfo answers the one question that Pebble asks of a file that it writes.
type droppedInfo struct{ vfs.FileInfo }

func (droppedInfo) Size() int64 { return 0 }
