package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	identityFile = "kiesel.json"
	stateFile    = "state.json"
	lockFile     = "lock"
	raftDir      = "raft"
	journalFile  = "journal"
	recordsDir   = "records"

	// unusedFile stands in recordsDir until the database has been made,
	// which tells a database that is yet to come from one that was lost.
	unusedFile = "UNUSED"
)

// ErrDamaged marks a file that is missing or does not hold what was written to it.
var ErrDamaged = errors.New("damaged")

// DamageRemedy is what to do about [ErrDamaged]. A voter that is restored forgets its votes.
const DamageRemedy = "in a cluster, start on an empty folder with --data-dir, which the others refill; for a lone broker, restore the folder from a backup"

var errMissing = errors.New("it is missing")

// checkContents refuses a path that is neither free, nor empty, nor a data folder that we can read.
func (f *Folder) checkContents() error {
	info, err := f.fs.Stat(f.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ENOTDIR), err == nil && !info.IsDir():
		return fmt.Errorf("%s is not a folder: choose another path with --data-dir", f.dir)
	case err != nil:
		return f.unreadable(err)
	}

	names, err := f.fs.List(f.dir)
	if err != nil {
		return f.unreadable(err)
	}
	if slices.Contains(names, identityFile) {
		_, err := f.readIdentity()
		return err
	}
	foreign := slices.DeleteFunc(names, belongs)
	switch {
	case slices.ContainsFunc(foreign, isKafkaFile):
		return fmt.Errorf("data folder %s holds Apache Kafka's logs, which Kiesel cannot read: "+
			"choose an empty folder with --data-dir", f.dir)
	case slices.ContainsFunc(foreign, isBrokerFolder):
		return fmt.Errorf("data folder %s holds a cluster of several brokers: "+
			"give their number with --brokers, or choose another folder with --data-dir", f.dir)
	case len(foreign) > 0:
		return fmt.Errorf("data folder %s holds other files, such as %q: "+
			"choose an empty folder with --data-dir", f.dir, slices.Min(foreign))
	}
	return nil
}

// belongs reports whether a name is ours, or one that systems leave in an empty folder.
func belongs(name string) bool {
	switch strings.TrimSuffix(name, tempSuffix) {
	case identityFile, stateFile, lockFile, raftDir, recordsDir, "lost+found":
		return true
	}
	return strings.HasPrefix(name, ".")
}

func isKafkaFile(name string) bool {
	return name == "meta.properties" || name == "__cluster_metadata-0" || strings.HasSuffix(name, "-offset-checkpoint")
}

func (f *Folder) acquireLock() error {
	if err := makeDir(f.fs, f.dir); err != nil {
		return f.unwritable(err)
	}
	dir := f.dir
	if vfs.Root(f.fs) == vfs.Default {
		// The system lets one process take a lock twice. Pebble keeps brokers
		// in one process apart by the lock's name, so that must have one spelling.
		var err error
		if dir, err = filepath.Abs(dir); err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return f.unreadable(err)
		}
	}

	lock, err := f.fs.Lock(f.fs.PathJoin(dir, lockFile))
	if _, notCreated := errors.AsType[*fs.PathError](err); notCreated {
		return f.unwritable(err)
	}
	if err != nil {
		return fmt.Errorf("data folder %s is locked by another broker (%w): "+
			"stop that one, or choose another folder with --data-dir", f.dir, err)
	}
	f.lock = lock
	return nil
}

// createLayout makes whatever an interrupted first start has not. It comes before
// the identity, so a folder with an identity has had every part.
func (f *Folder) createLayout() error {
	for _, dir := range []string{raftDir, recordsDir} {
		if err := f.fs.MkdirAll(f.path(dir), dirMode); err != nil {
			return err
		}
	}
	if err := f.seed(raftDir, journalFile, appendFrame(nil, 0, nil)); err != nil {
		return err
	}
	if err := f.seed(recordsDir, unusedFile, nil); err != nil {
		return err
	}
	return syncDir(f.fs, f.dir)
}

// seed puts the first file into dir, unless it has a finished one.
func (f *Folder) seed(dir, name string, content []byte) error {
	names, err := f.fs.List(f.path(dir))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(names, func(found string) bool { return found != name+tempSuffix }) {
		return syncDir(f.fs, f.path(dir))
	}
	return replaceFile(f.fs, f.path(dir, name), content)
}

func (f *Folder) checkLayout() error {
	for _, path := range []string{f.path(raftDir, journalFile), f.path(recordsDir)} {
		if _, err := f.fs.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return f.damaged(path, errMissing)
		} else if err != nil {
			return f.unreadable(err)
		}
	}
	return nil
}

func (f *Folder) damaged(path string, cause error) error {
	return fmt.Errorf("%s is %w (%w): %s", path, ErrDamaged, cause, DamageRemedy)
}

func (f *Folder) unreadable(err error) error {
	return fmt.Errorf("cannot read data folder %s (%w): "+
		"check its permissions, or choose another folder with --data-dir", f.dir, err)
}

// unwritable explains a failed write, and passes nil through.
func (f *Folder) unwritable(err error) error {
	if err == nil {
		return nil
	}
	return writeError(f.dir, err)
}

func writeError(dir string, err error) error {
	remedy := "check the disk"
	switch {
	case vfs.IsNoSpaceError(err):
		remedy = "free some space"
	case errors.Is(err, fs.ErrPermission):
		remedy = "change its permissions"
	}
	return fmt.Errorf("cannot write to data folder %s (%w): %s, or choose another folder with --data-dir", dir, err, remedy)
}
