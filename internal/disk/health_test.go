package disk

import (
	"bytes"
	"errors"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func expectIs(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func inBackground(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

func TestFullDiskHoldsWritesUntilThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty := newFaultyFS(NewMemory())
		s := start(t, Options{FS: faulty})
		for round := range 2 {
			blocked := s.records.Blocked()
			faulty.fail(syscall.ENOSPC, errorfs.OpFileWrite, errorfs.OpFileWriteAt, errorfs.OpCreate)
			commit := inBackground(func() error { return s.records.Set(key(round), value(round), pebble.Sync) })
			vote := inBackground(func() error { return s.journal.Append([]byte("vote")) })
			<-blocked
			elapse(time.Minute)
			expect(t, "writes that returned", len(commit)+len(vote), 0)
			expectIs(t, "Room", s.records.Room(), ErrFull)

			faulty.heal()
			check(t, errors.Join(<-commit, <-vote))
			check(t, s.records.Room())
		}
		s.stop(t)

		s = start(t, Options{FS: faulty})
		expect(t, "values", s.count(t), 2)
		expect(t, "entries", s.entries, entries("vote", "vote"))
	})
}

// fillingFile takes three bytes at a time before it reports a full disk.
type fillingFile struct {
	droppedFile
	content *bytes.Buffer
}

func (f fillingFile) Write(p []byte) (int, error) {
	if n, _ := f.content.Write(p[:min(3, len(p))]); n < len(p) {
		return n, syscall.ENOSPC
	}
	return len(p), nil
}

func TestHeldWriteGoesOnWhereItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var content bytes.Buffer
		file := guardedFile{File: fillingFile{content: &content}, health: openFolder(t, Options{FS: NewMemory()}).health}
		_, err := file.Write([]byte("in several parts"))
		check(t, err)
		expect(t, "content", content.String(), "in several parts")
	})
}

func TestStoppingEndsTheWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty := newFaultyFS(NewMemory())
		s := start(t, Options{FS: faulty})
		s.write(t, 0, 5)
		faulty.fail(syscall.ENOSPC, errorfs.OpFileWrite)
		commit := inBackground(func() error { return s.records.Set(key(5), value(5), pebble.Sync) })
		<-s.records.Blocked()

		s.Stopping()
		check(t, <-commit) // Only Err tells that it was dropped.
		expectIs(t, "Err", s.records.Err(), syscall.ENOSPC)
		expectIs(t, "MarkClean", s.MarkClean(1), syscall.ENOSPC)
		check(t, s.Close())

		faulty.heal()
		expect(t, "values", start(t, Options{FS: faulty}).count(t), 5)
	})
}

func TestRoomKeepsAReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := vfs.NewMem()
		s := start(t, Options{FS: mem})
		check(t, s.records.Room())
		for _, tc := range []struct {
			total, free uint64
			want        error
		}{
			{1 << 40, 1 << 39, nil},
			{1 << 40, reserveBytes - 1, ErrFull},
			{1 << 40, reserveBytes, nil},
			{64 << 20, 16<<20 - 1, ErrFull},
			{64 << 20, 16 << 20, nil},
		} {
			mem.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: tc.total, AvailBytes: tc.free})
			elapse(ampleFor)
			expectIs(t, "Room", s.records.Room(), tc.want)
			check(t, s.records.DeleteRange(key(0), key(1), pebble.Sync))

			total, free, err := s.Usage()
			check(t, err)
			expect(t, "usage", []uint64{total, free}, []uint64{tc.total, tc.free})
		}
	})
}

func TestWriteErrorFailsTheFolderAndNotTheProcess(t *testing.T) {
	for name, tc := range map[string]struct {
		kind errorfs.OpKind
		err  error
	}{
		"write":               {errorfs.OpFileWrite, syscall.EIO},
		"create":              {errorfs.OpCreate, syscall.EROFS},
		"sync of a folder":    {errorfs.OpFileSync, syscall.EIO},
		"sync":                {errorfs.OpFileSyncData, syscall.EIO},
		"sync on a full disk": {errorfs.OpFileSyncData, syscall.ENOSPC},
	} {
		t.Run(name, func(t *testing.T) {
			faulty := newFaultyFS(NewMemory())
			s := start(t, Options{FS: faulty})
			s.write(t, 0, 10)
			faulty.fail(tc.err, tc.kind)
			s.write(t, 10, 1000)
			<-s.Failed()
			expectError(t, s.Err(), testDir)
			for _, err := range []error{s.records.Room(), s.records.Sync(), s.journal.Append(key(1)), s.MarkClean(1)} {
				expectIs(t, "error", err, tc.err)
			}
			check(t, s.Close())

			faulty.heal()
			if found := start(t, Options{FS: faulty}).count(t); found < 10 {
				t.Errorf("%d values, want the 10 from before the error", found)
			}
		})
	}
}

func TestFailedFolderNeverChanges(t *testing.T) {
	mem := NewMemory()
	s := start(t, Options{FS: mem})
	s.write(t, 0, 10)
	s.Fail(errors.New("killed"))
	before := snapshot(t, mem, testDir)

	// Enough for Pebble to flush and compact files that were never written.
	for i := range 20 {
		s.write(t, 0, 20+i)
		check(t, s.records.Flush())
	}
	if _, _, err := s.records.Get(key(0)); err == nil {
		t.Error("read a value from a file that was dropped")
	}
	expectError(t, s.records.Compact(t.Context(), key(0), key(100), false), "killed")
	expectError(t, s.journal.Replace(key(1)), "killed")
	check(t, s.Close())
	expect(t, "files", snapshot(t, mem, testDir), before)
}

func TestKillAtAnyStepOfFlushesAndRewrites(t *testing.T) {
	for step, finished := int64(1), false; !finished; step += 3 {
		faulty := newFaultyFS(NewMemory())
		s := start(t, Options{FS: faulty})
		var steps atomic.Int64
		faulty.before(func(errorfs.Op) error {
			if steps.Add(1) == step {
				s.Fail(errors.New("killed"))
			}
			return nil
		})
		acknowledged := 0
		for round := range 3 {
			// What stays shares its blob files with what goes.
			from, to := key(100), key(110)
			s.write(t, 100, 110)
			if s.write(t, round, round+1); s.Err() == nil {
				acknowledged++
			}
			check(t, s.records.Flush())
			check(t, s.records.DeleteRange(from, to, pebble.Sync))
			_ = s.records.Compact(t.Context(), from, to, false) // It fails once killed.
		}
		finished = s.Err() == nil
		faulty.heal()
		s.kill(t)

		s = start(t, Options{FS: faulty})
		check(t, s.records.DeleteRange(key(100), key(110), pebble.Sync))
		if found := s.count(t); found < acknowledged {
			t.Fatalf("killed at step %d: %d values, want %d", step, found, acknowledged)
		}
		s.stop(t)
	}
}
