// Package disk owns a broker's data folder: who it belongs to, how the last run
// ended, raft's journal, and the Pebble database that holds the records.
//
//	kiesel.json   the format and the identity
//	lock          held while a broker runs
//	state.json    how the last run ended
//	raft/journal  raft's state, always synced
//	records/      Pebble
//
// A write that meets a full disk is held until there is room. Any other failed
// write fails the folder, and from then on nothing in it changes.
package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/internal/disk/memfs"
)

// Options says where a folder is and how durable its records are.
type Options struct {
	FS     vfs.FS // nil for the real disk
	Dir    string
	Fsync  bool // sync the records before each commit returns
	Logger zerolog.Logger
}

// NewMemory returns an empty filesystem that lives in memory. It is a [*memfs.FS], which can be cloned.
func NewMemory() vfs.FS { return memfs.New() }

// Folder is an open, locked data folder. It is safe for concurrent use.
type Folder struct {
	fs       vfs.FS
	guarded  vfs.FS // fs, for the journal and the records
	dir      string
	fsync    bool
	logger   zerolog.Logger
	health   *health
	lastStop Stop

	mu       sync.Mutex
	lock     io.Closer // nil once closed
	identity *Identity
	state    state
	journal  *Journal
	records  *Records
}

// Open locks a data folder, and makes it if it is missing. It changes nothing in a
// folder that has an identity, so the caller may still refuse that. Each error is
// one line for the user, with the cause and the remedy.
func Open(opts Options) (*Folder, error) {
	f := &Folder{
		fs:     cmp.Or(opts.FS, vfs.Default),
		dir:    cmp.Or(opts.Dir, "."),
		fsync:  opts.Fsync,
		logger: opts.Logger,
	}
	f.health = newHealth(f.dir, f.logger)
	f.guarded = guardedFS{FS: f.fs, health: f.health}

	// Locking makes a file, so whatever can be refused is refused before it.
	if err := f.checkContents(); err != nil {
		return nil, err
	}
	if err := f.acquireLock(); err != nil {
		return nil, err
	}
	if err := f.load(); err != nil {
		f.lock.Close()
		return nil, err
	}
	return f, nil
}

// load reads what the last run left, or prepares the folder for its first.
func (f *Folder) load() (err error) {
	if f.identity, err = f.readIdentity(); err != nil {
		return err
	}
	if f.state, err = f.readState(); err != nil {
		return err
	}
	f.lastStop = Stop{Clean: f.state.Clean, Synced: f.state.Synced, BrokerEpoch: f.state.BrokerEpoch}

	switch {
	case f.identity != nil:
		return f.checkLayout()
	case f.state.Identified:
		return f.damaged(f.path(identityFile), errMissing)
	default:
		return f.unwritable(f.createLayout())
	}
}

// Dir returns the folder's path as it was given.
func (f *Folder) Dir() string { return f.dir }

// Usage returns the size of the disk and the room left on it, in bytes.
// A filesystem in memory has neither and returns [vfs.ErrUnsupported].
func (f *Folder) Usage() (total, free uint64, err error) {
	usage, err := f.fs.GetDiskUsage(f.dir)
	if err != nil {
		return 0, 0, fmt.Errorf("measure the disk of %s: %w", f.dir, err)
	}
	return usage.TotalBytes, usage.AvailBytes, nil
}

// Failed is closed once the folder has failed. The broker must then stop.
func (f *Folder) Failed() <-chan struct{} { return f.health.failed }

// Err returns the folder's first failure, or nil.
func (f *Folder) Err() error { return f.health.err() }

// Fail freezes the folder as kill -9 would: every later change is dropped.
// Only the first failure is kept. The folder must still be closed.
func (f *Folder) Fail(err error) { f.health.fail(err) }

// Stopping announces a shutdown. From now on a write that finds the disk full
// fails the folder instead of waiting for room.
func (f *Folder) Stopping() { f.health.stop() }

// Close closes the journal and the records, if they are still open, and unlocks
// the folder. An earlier failure is left to [Folder.Err].
func (f *Folder) Close() error {
	f.Stopping()
	f.mu.Lock()
	lock, journal, records := f.lock, f.journal, f.records
	f.lock = nil
	f.mu.Unlock()
	if lock == nil {
		return nil
	}

	var err error
	if records != nil {
		err = records.Close()
	}
	if journal != nil {
		err = errors.Join(err, journal.Close())
	}
	return errors.Join(err, lock.Close())
}

// usable reports why the folder may no longer be changed. The caller holds mu.
func (f *Folder) usable() error {
	if f.lock == nil {
		return fmt.Errorf("data folder %s is closed", f.dir)
	}
	return f.Err()
}

func (f *Folder) path(names ...string) string {
	return f.fs.PathJoin(append([]string{f.dir}, names...)...)
}
