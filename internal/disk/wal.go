package disk

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// walCategory is how Pebble labels its write-ahead log.
	walCategory vfs.DiskWriteCategory = "pebble-wal"

	// syncDelay leaves the sync itself half of the second that a power cut may cost.
	syncDelay = 500 * time.Millisecond
)

// walFS takes over the syncing of Pebble's WAL. A commit with pebble.NoSync may stay
// in the process, where kill -9 loses it. One with pebble.Sync reaches the system,
// and here its fsync is put off.
type walFS struct {
	vfs.FS
	fsync bool // put nothing off

	// Pebble closes a WAL, which syncs it, before it makes the next.
	newest atomic.Pointer[walFile]
}

func (w *walFS) Unwrap() vfs.FS { return w.FS }

func (w *walFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := w.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	return w.adopt(file, category), nil
}

func (w *walFS) ReuseForWrite(oldname, newname string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := w.FS.ReuseForWrite(oldname, newname, category)
	if err != nil {
		return nil, err
	}
	return w.adopt(file, category), nil
}

func (w *walFS) adopt(file vfs.File, category vfs.DiskWriteCategory) vfs.File {
	if category != walCategory {
		return file
	}
	wal := &walFile{File: file, fsync: w.fsync}
	w.newest.Store(wal)
	return wal
}

type walFile struct {
	vfs.File
	fsync bool

	writes atomic.Uint64
	timer  atomic.Pointer[time.Timer] // set from an unsynced write until the sync that it asked for

	mu     sync.Mutex // held across a sync, so that those who wait share the next
	synced uint64     // the value of writes that the last sync covered
}

func (f *walFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.writes.Add(1)
	if !f.fsync && f.timer.Load() == nil {
		f.syncLater()
	}
	return n, err
}

func (f *walFile) syncLater() {
	stored := make(chan struct{})
	defer close(stored)
	f.timer.Store(time.AfterFunc(syncDelay, func() {
		<-stored
		// Cleared first: a write that still sees the timer is covered by this sync.
		f.timer.Store(nil)
		_ = f.syncNow() // The guard beneath fails the folder.
	}))
}

// syncNow makes every finished write durable.
func (f *walFile) syncNow() error {
	needed := f.writes.Load()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.synced >= needed {
		return nil
	}
	f.synced = f.writes.Load()
	return f.File.SyncData()
}

func (f *walFile) Sync() error { return f.SyncData() }

func (f *walFile) SyncData() error {
	if f.fsync {
		return f.syncNow()
	}
	return nil
}

func (f *walFile) Close() error {
	if timer := f.timer.Load(); timer != nil {
		timer.Stop()
	}
	return cmp.Or(f.syncNow(), f.File.Close())
}
