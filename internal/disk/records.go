package disk

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// Records is the Pebble database that holds every partition.
//
// Commit with pebble.Sync. The commit then survives kill -9 at once, and a power cut
// within a second, after [Records.Sync], or at once with Options.Fsync.
//
// Pebble never learns of a failed write, so a commit counts only if [Records.Err] is
// nil after it. On a full disk a commit waits for room: see [Records.Room] and
// [Records.Blocked].
type Records struct {
	*pebble.DB

	folder *Folder
	wal    *walFS

	ampleUntil atomic.Pointer[time.Time] // Room need not measure before then
	low        atomic.Bool               // Room last found less than the reserve

	closing sync.Once
	closed  atomic.Bool
}

// OpenRecords opens the database, after repairing what a crash did to its WAL.
func (f *Folder) OpenRecords() (*Records, error) {
	if err := f.repairWAL(); err != nil {
		return nil, err
	}
	// A crash from here on finds either the last run's WAL or this run's,
	// so until the first has been replayed, the weaker promise holds.
	promise := walDeferred
	if f.fsync {
		promise = walSynced
	}
	if f.walState() != walDeferred {
		if err := f.setWALState(promise); err != nil {
			return nil, err
		}
	}

	r := &Records{folder: f, wal: &walFS{FS: markerFS{f.guarded}, fsync: f.fsync}}
	if err := r.open(); err != nil {
		return nil, err
	}
	if err := cmp.Or(f.setWALState(promise), f.Err()); err != nil {
		r.Close()
		return nil, err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.records = r
	return r, nil
}

func (r *Records) open() error {
	f := r.folder
	dir := f.path(recordsDir)
	_, err := f.fs.Stat(f.path(recordsDir, unusedFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f.unreadable(err)
	}
	unused := err == nil

	opts := f.pebbleOptions(&blobFS{FS: r.wal, folder: f})
	opts.ErrorIfNotExists = !unused
	if r.DB, err = pebble.Open(dir, opts); err == nil && unused {
		if err = r.finishCreation(); err != nil {
			r.Close()
		}
	}
	switch {
	case err == nil:
		return nil
	case f.Err() != nil:
		return f.Err()
	case errors.Is(err, pebble.ErrDBDoesNotExist):
		return f.damaged(dir, errors.New("its database is missing"))
	case errors.Is(err, fs.ErrPermission):
		return f.unreadable(oneLine{err})
	default:
		return f.damaged(dir, oneLine{err})
	}
}

func (r *Records) finishCreation() error {
	f := r.folder
	if f.fsync {
		// Pebble begins a new database's first WAL in an old format, without the notes
		// of what is synced that tell damage from a torn tail. A flush begins another.
		if err := r.Flush(); err != nil {
			return err
		}
	}
	if err := f.guarded.Remove(f.path(recordsDir, unusedFile)); err != nil {
		return err
	}
	return syncDir(f.guarded, f.path(recordsDir))
}

// Get is Pebble's, except that a value which cannot be read from its blob file is
// an error. Pebble returns it as empty, and the error only from the closer.
func (r *Records) Get(key []byte) ([]byte, io.Closer, error) {
	value, closer, err := r.DB.Get(key)
	if err != nil || len(value) > 0 {
		return value, closer, err
	}
	if err := closer.Close(); err != nil {
		return nil, nil, err
	}
	return value, io.NopCloser(nil), nil
}

// Err returns the folder's first failure, or nil. Once there is one, commits still
// succeed but reach no disk, and reads may fail.
func (r *Records) Err() error { return r.folder.Err() }

// Failed is closed once Err is not nil.
func (r *Records) Failed() <-chan struct{} { return r.folder.Failed() }

// Sync makes every finished commit survive a power cut. Concurrent callers share an fsync.
func (r *Records) Sync() error {
	return cmp.Or(r.wal.newest.Load().syncNow(), r.Err())
}

// Close syncs and closes the database. It flushes no memtable: the next start replays
// the WAL. It returns no failure from before the call, and does nothing a second time.
func (r *Records) Close() (err error) {
	r.closing.Do(func() {
		failedBefore := r.Err() != nil
		if closeErr := r.DB.Close(); !failedBefore {
			err = cmp.Or(r.Err(), closeErr)
		}
		r.closed.Store(true)
	})
	return err
}
