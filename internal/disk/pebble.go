package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

func (f *Folder) pebbleOptions(fsys *blobFS) *pebble.Options {
	events := pebbleEvents{f}
	opts := &pebble.Options{
		FS:                 fsys,
		FormatMajorVersion: pebble.FormatValueSeparation,
		Logger:             events,
		EventListener: &pebble.EventListener{
			BackgroundError:      events.backgroundError,
			DataCorruption:       events.dataCorruption,
			BlobFileRewriteBegin: fsys.beginRewrite,
		},
		// As fast as 32 MiB, with a quarter of the worst stall.
		MemTableSize: 8 << 20,
		// A commit that waited for a compaction would wait forever in a failed folder.
		// Flushes, which never stop, set the pace instead.
		L0StopWritesThreshold: math.MaxInt32,
	}
	// Producers compress their own batches.
	opts.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })

	// Batches go to blob files, so that compactions move keys and leave the batches be.
	opts.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled:               true,
			MinimumSize:           512,
			MaxBlobReferenceDepth: 100,
			// Blob files mix partitions, so a deletion frees space only by a rewrite.
			// With a minimum age, an idle broker would have nothing to start it later.
			RewriteMinimumAge:  0,
			TargetGarbageRatio: 0.2,
		}
	}
	opts.Experimental.CompactionScheduler = newScheduler(f.health)
	return opts
}

// pebbleEvents turns what would make Pebble end the process into a failure of the folder.
type pebbleEvents struct{ folder *Folder }

func (e pebbleEvents) Infof(format string, args ...any) {
	e.folder.logger.Trace().Msgf("pebble: "+format, args...)
}

// Errorf is silent in a failed folder, where Pebble misses the files that were dropped.
func (e pebbleEvents) Errorf(format string, args ...any) {
	if e.folder.Err() == nil {
		e.folder.logger.Warn().Msgf("pebble: "+format, args...)
	}
}

func (e pebbleEvents) Fatalf(format string, args ...any) {
	e.folder.Fail(fmt.Errorf("the database in %s failed: %w", e.folder.path(recordsDir), oneLine{fmt.Errorf(format, args...)}))
}

// backgroundError fails the folder on an unreadable file, which Pebble would retry without a pause.
func (e pebbleEvents) backgroundError(err error) {
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		e.folder.Fail(e.folder.unreadable(oneLine{err}))
	}
	e.Errorf("%v", err)
}

func (e pebbleEvents) dataCorruption(info pebble.DataCorruptionInfo) {
	e.folder.Fail(e.folder.damaged(info.Path, oneLine{info.Details}))
}

// oneLine puts an error of Pebble's on one line.
type oneLine struct{ error }

func (e oneLine) Error() string { return strings.Join(strings.Fields(e.error.Error()), " ") }
func (e oneLine) Unwrap() error { return e.error }
