package disk

import (
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/wal"
)

// repairWAL cuts the newest WAL at its first bad record, if a crash explains that record.
//
// Pebble notes in the WAL how far it has synced, and takes a bad record before that
// point for damage. Where the syncs were put off, the notes are wrong, and a power cut
// leaves such records. Older WALs were synced as they closed, so the cut leaves no hole.
func (f *Folder) repairWAL() error {
	logs, err := wal.Scan(wal.Dir{FS: f.fs, Dirname: f.path(recordsDir)})
	if err != nil {
		return f.unreadable(err)
	}
	if len(logs) == 0 {
		return nil
	}
	end, err := scanWAL(logs[len(logs)-1])
	path := end.PhysicalFile
	atTail := errors.Is(err, record.ErrUnexpectedEOF)
	beforeSync := errors.Is(err, record.ErrInvalidChunk) || errors.Is(err, record.ErrZeroedChunk)

	switch state := f.walState(); {
	case errors.Is(err, io.EOF):
		return nil
	case atTail && state != walClosed:
		// Often no more than the old content of a file that Pebble reused.
		f.logger.Info().Str("file", path).Int64("offset", end.Physical).
			Msg("cutting the write-ahead log after its last whole record")
	case beforeSync && state == walDeferred:
		f.logger.Warn().Str("file", path).Int64("offset", end.Physical).
			Msg("cutting the write-ahead log where a power cut tore it; the writes after that are lost")
	case atTail, beforeSync, pebble.IsCorruptionError(err):
		return f.damaged(path, err)
	default:
		return f.unreadable(err)
	}

	// A vfs.FS cannot truncate.
	content, err := readFile(f.fs, path)
	if err != nil {
		return f.unreadable(err)
	}
	if err := replaceFile(f.guarded, path, content[:end.Physical]); err != nil {
		return err
	}
	return f.Err()
}

// scanWAL returns where the sound records of a WAL end, and why: io.EOF if it has no others.
func scanWAL(log wal.LogicalLog) (wal.Offset, error) {
	reader := log.OpenForRead()
	defer reader.Close()
	for {
		if _, offset, err := reader.NextRecord(); err != nil {
			return offset, err
		}
	}
}
