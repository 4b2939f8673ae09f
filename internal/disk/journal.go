package disk

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Journal is raft's store: a list of entries in one file, synced on every change
// whatever Options.Fsync says. It is read whole, so its owner keeps it short.
// On a full disk a change waits for room, or for [Folder.Stopping].
type Journal struct {
	folder *Folder
	path   string

	mu     sync.Mutex
	file   vfs.File // nil once closed
	length int
}

// OpenJournal returns the journal and its entries, the oldest first.
// It cuts off an Append that a crash interrupted.
func (f *Folder) OpenJournal() (*Journal, [][]byte, error) {
	j := &Journal{folder: f, path: f.path(raftDir, journalFile)}
	content, err := readFile(f.fs, j.path)
	if err != nil {
		return nil, nil, f.unreadable(err)
	}
	entries, length, err := readFrames(content)
	if err != nil {
		return nil, nil, f.damaged(j.path, err)
	}
	if length < len(content) {
		f.logger.Warn().Str("file", j.path).Int("offset", length).Int("bytes", len(content)-length).
			Msg("cutting off a write that the last stop interrupted")
	}
	// Writing it anew also syncs what a killed process left in the system's cache.
	// A vfs.File may change what it is given, and the entries point into content.
	if err := j.rewrite(slices.Clone(content[:length])); err != nil {
		return nil, nil, errors.Join(err, j.Close())
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.journal = j
	return j, entries, nil
}

// Append durably adds entries. A crash keeps all of them or none.
func (j *Journal) Append(entries ...[]byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return j.errClosed()
	}
	if len(entries) > 0 {
		n, err := j.file.WriteAt(appendFrame(nil, j.length, entries), int64(j.length))
		if err != nil {
			return err
		}
		j.length += n
		if err := j.file.SyncData(); err != nil {
			return err
		}
	}
	return j.folder.Err()
}

// Replace durably makes entries the whole journal. A crash keeps the old or the new.
func (j *Journal) Replace(entries ...[]byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return j.errClosed()
	}
	// Windows cannot replace a file that is open.
	if err := j.closeFile(); err != nil {
		return err
	}
	return j.rewrite(appendFrame(nil, 0, entries))
}

// Close closes the journal. It has nothing left to sync.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.closeFile()
}

func (j *Journal) rewrite(content []byte) (err error) {
	if err := replaceFile(j.folder.guarded, j.path, content); err != nil {
		return err
	}
	if j.file, err = j.folder.guarded.OpenReadWrite(j.path, vfs.WriteCategoryUnspecified); err != nil {
		return err
	}
	j.length = len(content)
	return j.folder.Err()
}

func (j *Journal) closeFile() error {
	file := j.file
	if file == nil {
		return nil
	}
	j.file = nil
	return file.Close()
}

func (j *Journal) errClosed() error { return fmt.Errorf("%s is closed", j.path) }
