// Package memfs is a filesystem in memory that is light enough for hundreds of brokers.
//
// Unlike vfs.MemFS, it never regrows a large file, and a clone shares content with its
// source. It does not know what has been synced, so it cannot simulate a power cut.
package memfs

import (
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FS is a [vfs.FS]. Its paths use slashes, and relative ones start at the root.
type FS struct {
	mu     sync.RWMutex // guards every node too, which makes a clone one instant
	root   *node
	locked map[string]bool
}

// node is a file or a folder.
type node struct {
	children map[string]*node // nil for a file
	content  content
}

func newDir() *node { return &node{children: map[string]*node{}} }

func (n *node) isDir() bool { return n.children != nil }

// New returns an empty filesystem.
func New() *FS { return &FS{root: newDir(), locked: map[string]bool{}} }

// Clone returns the files as kill -9 would leave them at this instant: with every
// finished write and no locks. Content is copied only where either side changes it.
func (m *FS) Clone() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &FS{root: m.root.clone(map[*node]*node{}), locked: map[string]bool{}}
}

// clone keeps hard links by remembering the nodes that it has seen.
func (n *node) clone(seen map[*node]*node) *node {
	if seen[n] == nil {
		twin := &node{children: maps.Clone(n.children), content: n.content.share()}
		for name, child := range n.children {
			twin.children[name] = child.clone(seen)
		}
		seen[n] = twin
	}
	return seen[n]
}

func clean(name string) string { return path.Clean("/" + name) }

func split(name string) []string {
	return strings.FieldsFunc(clean(name), func(r rune) bool { return r == '/' })
}

// entry is a place in a folder.
type entry struct {
	dir  *node
	name string
	node *node // nil if the place is free
}

// find returns the place that a path names. The caller holds mu.
func (m *FS) find(op, name string) (entry, error) {
	e := entry{dir: m.root, node: m.root}
	for _, part := range split(name) {
		switch {
		case e.node == nil:
			return entry{}, pathError(op, name, fs.ErrNotExist)
		case !e.node.isDir():
			return entry{}, pathError(op, name, syscall.ENOTDIR)
		}
		e = entry{dir: e.node, name: part, node: e.node.children[part]}
	}
	return e, nil
}

func (m *FS) findExisting(op, name string) (entry, error) {
	e, err := m.find(op, name)
	if err == nil && e.node == nil {
		err = pathError(op, name, fs.ErrNotExist)
	}
	return e, err
}

// findFile returns a place that is free or holds a file.
func (m *FS) findFile(op, name string) (entry, error) {
	e, err := m.find(op, name)
	if err == nil && e.node != nil && e.node.isDir() {
		err = pathError(op, name, syscall.EISDIR)
	}
	return e, err
}

func pathError(op, name string, err error) error { return &fs.PathError{Op: op, Path: name, Err: err} }

func (m *FS) Create(name string, _ vfs.DiskWriteCategory) (vfs.File, error) {
	return m.openForWrite(name, true)
}

func (m *FS) OpenReadWrite(name string, _ vfs.DiskWriteCategory, _ ...vfs.OpenOption) (vfs.File, error) {
	return m.openForWrite(name, false)
}

// ReuseForWrite starts afresh, since memory gains nothing from the old content.
func (m *FS) ReuseForWrite(oldname, newname string, _ vfs.DiskWriteCategory) (vfs.File, error) {
	if err := m.Rename(oldname, newname); err != nil {
		return nil, err
	}
	return m.openForWrite(newname, true)
}

func (m *FS) openForWrite(name string, replace bool) (vfs.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.findFile("open", name)
	if err != nil {
		return nil, err
	}
	if e.node == nil || replace {
		e.node = &node{}
		e.dir.children[e.name] = e.node
	}
	return &file{fs: m, node: e.node, path: name, writable: true}, nil
}

func (m *FS) Open(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	e, err := m.findExisting("open", name)
	if err != nil {
		return nil, err
	}
	return &file{fs: m, node: e.node, path: name}, nil
}

func (m *FS) OpenDir(name string) (vfs.File, error) { return m.Open(name) }

func (m *FS) Stat(name string) (vfs.FileInfo, error) {
	f, err := m.Open(name)
	if err != nil {
		return nil, err
	}
	return f.Stat()
}

func (m *FS) Link(oldname, newname string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	from, to, err := m.findBoth("link", oldname, newname)
	if err != nil {
		return err
	}
	if to.node != nil {
		return pathError("link", newname, fs.ErrExist)
	}
	if from.node.isDir() {
		return pathError("link", oldname, syscall.EISDIR)
	}
	to.dir.children[to.name] = from.node
	return nil
}

func (m *FS) Rename(oldname, newname string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	from, to, err := m.findBoth("rename", oldname, newname)
	if err != nil {
		return err
	}
	if from.node == m.root || strings.HasPrefix(clean(newname), clean(oldname)+"/") {
		return pathError("rename", newname, fs.ErrInvalid)
	}
	delete(from.dir.children, from.name)
	to.dir.children[to.name] = from.node
	return nil
}

func (m *FS) findBoth(op, oldname, newname string) (from, to entry, err error) {
	if from, err = m.findExisting(op, oldname); err == nil {
		to, err = m.findFile(op, newname)
	}
	return from, to, err
}

func (m *FS) Remove(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.findExisting("remove", name)
	if err != nil {
		return err
	}
	if len(e.node.children) > 0 {
		return pathError("remove", name, syscall.ENOTEMPTY)
	}
	delete(e.dir.children, e.name)
	return nil
}

func (m *FS) RemoveAll(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e, err := m.findExisting("remove", name); err == nil {
		clear(e.node.children)
		delete(e.dir.children, e.name)
	}
	return nil
}

func (m *FS) MkdirAll(dir string, _ fs.FileMode) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.root
	for _, part := range split(dir) {
		if n.children[part] == nil {
			n.children[part] = newDir()
		}
		if n = n.children[part]; !n.isDir() {
			return pathError("mkdir", dir, syscall.ENOTDIR)
		}
	}
	return nil
}

func (m *FS) List(dir string) ([]string, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	e, err := m.findExisting("list", dir)
	if err != nil {
		return nil, err
	}
	if !e.node.isDir() {
		return nil, pathError("list", dir, syscall.ENOTDIR)
	}
	return slices.Sorted(maps.Keys(e.node.children)), nil
}

func (m *FS) Lock(name string) (io.Closer, error) {
	if _, err := m.openForWrite(name, false); err != nil {
		return nil, err
	}
	name = clean(name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locked[name] {
		return nil, syscall.EAGAIN
	}
	m.locked[name] = true
	return lock{m, name}, nil
}

type lock struct {
	fs   *FS
	name string
}

func (l lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locked, l.name)
	return nil
}

func (*FS) PathBase(name string) string                { return path.Base(name) }
func (*FS) PathDir(name string) string                 { return path.Dir(name) }
func (*FS) PathJoin(parts ...string) string            { return path.Join(parts...) }
func (*FS) GetDiskUsage(string) (vfs.DiskUsage, error) { return vfs.DiskUsage{}, vfs.ErrUnsupported }
func (*FS) Unwrap() vfs.FS                             { return nil }
