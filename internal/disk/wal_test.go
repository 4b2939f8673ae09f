package disk

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/internal/disk/memfs"
)

func (s store) kill(t testing.TB) {
	t.Helper()
	s.Fail(errors.New("killed"))
	check(t, s.Close())
}

// elapse moves the fake clock of a synctest bubble.
func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// countSyncs counts the syncs of WALs from now on.
func countSyncs(faulty *faultyFS) *atomic.Int64 {
	var syncs atomic.Int64
	faulty.before(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && strings.HasSuffix(op.Path, ".log") {
			syncs.Add(1)
		}
		return nil
	})
	return &syncs
}

func TestKillLosesNoCommit(t *testing.T) {
	for name, opts := range map[string]Options{"disk": {Dir: t.TempDir()}, "memory": {FS: NewMemory()}} {
		t.Run(name, func(t *testing.T) {
			s := start(t, opts)
			s.write(t, 0, 100)
			s.kill(t)
			expect(t, "values", start(t, opts).count(t), 100)
		})
	}
}

func TestCloneOfARunningStoreHasEveryCommit(t *testing.T) {
	mem := memfs.New()
	s := start(t, Options{FS: mem})
	s.write(t, 0, 500)
	clone := mem.Clone()
	s.write(t, 500, 600)
	expect(t, "values in the clone", start(t, Options{FS: clone}).count(t), 500)
	expect(t, "values in the source", s.count(t), 600)
}

func TestPowerCutLosesOnlyTheUnsyncedEnd(t *testing.T) {
	for _, percent := range []int{0, 50, 90} {
		t.Run(fmt.Sprint(percent, " percent kept"), func(t *testing.T) {
			var log strings.Builder
			mem, synced, written := vfs.NewCrashableMem(), 0, 0
			for round := range 20 {
				s := start(t, Options{FS: mem, Logger: zerolog.New(zerolog.SyncWriter(&log)).Level(zerolog.WarnLevel)})
				found := s.count(t)
				if found < synced || found > written {
					t.Fatalf("round %d: %d values, want %d to %d", round, found, synced, written)
				}
				// Some rounds outgrow the first memtables, and so reuse a WAL.
				synced, written = found+round%4*round*10, found+round%4*round*10+60
				s.write(t, found, synced)
				check(t, s.records.Sync())
				s.write(t, synced, written)
				mem = cutPower(mem, percent, round)
				s.kill(t)
			}
			expect(t, "logged a tear", strings.Contains(log.String(), "power cut"), percent > 0)
		})
	}
}

func TestPowerCutLosesNothingWithFsync(t *testing.T) {
	for _, percent := range []int{0, 50, 90} {
		mem := vfs.NewCrashableMem()
		start(t, Options{FS: mem, Fsync: true}).write(t, 0, 100)
		expect(t, "values", start(t, Options{FS: cutPower(mem, percent, 0)}).count(t), 100)
	}
}

// The new run syncs, but the WAL that it finds was written by one that did not.
func TestRecoverySurvivesACrashAtEveryStep(t *testing.T) {
	mem := vfs.NewCrashableMem()
	s := start(t, Options{FS: mem})
	s.write(t, 0, 10)
	check(t, s.records.Sync())
	s.write(t, 10, 60)

	for _, disk := range crashesDuring(cutPower(mem, 50, 1), func(fsys vfs.FS) { start(t, Options{FS: fsys, Fsync: true}).stop(t) }) {
		s := start(t, Options{FS: disk, Fsync: true})
		if found := s.count(t); found < 10 {
			t.Fatalf("%d values, want the 10 that were synced", found)
		}
		s.stop(t)
	}
}

func TestBadRecordThatWasReallySyncedIsDamage(t *testing.T) {
	for name, tc := range map[string]struct {
		fsync bool
		end   func(store, testing.TB)
		value int
	}{
		"killed with Fsync":     {true, store.kill, 10},
		"stopped":               {false, store.stop, 10},
		"stopped, the last one": {false, store.stop, 59},
	} {
		t.Run(name, func(t *testing.T) {
			mem := NewMemory()
			s := start(t, Options{FS: mem, Fsync: tc.fsync})
			s.write(t, 0, 60)
			tc.end(s, t)
			path := newestFile(t, mem, ".log")
			flipBit(t, mem, path, strings.Index(snapshot(t, mem, path)[path], string(value(tc.value)[:16])))
			before := snapshot(t, mem, testDir+"/records")

			f := openFolder(t, Options{FS: mem})
			check(t, f.Begin())
			_, err := f.OpenRecords()
			expectError(t, err, path+" is damaged")
			expect(t, "files", snapshot(t, mem, testDir+"/records"), before)
		})
	}
}

func TestCommitsAreSyncedWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := vfs.NewCrashableMem()
		s := start(t, Options{FS: mem})
		survivors := func() int { return start(t, Options{FS: cutPower(mem, 0, 0)}).count(t) }

		s.write(t, 0, 1)
		expect(t, "synced at once", survivors(), 0)
		// Later writes must not put off the sync of earlier ones.
		for i := 1; i < 10; i++ {
			elapse(300 * time.Millisecond)
			s.write(t, i, i+1)
			if got := survivors(); got < i-2 {
				t.Fatalf("%d values are synced, but %d are 0.9 s old", got, i-2)
			}
		}
		elapse(time.Second)
		expect(t, "synced in the end", survivors(), 10)
		expect(t, "an idle store has a timer", s.records.wal.newest.Load().timer.Load() != nil, false)
	})
}

func TestCallersShareASync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty := newFaultyFS(NewMemory())
		s := start(t, Options{FS: faulty})
		syncs := countSyncs(faulty)
		s.write(t, 0, 10)
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				if err := s.records.Sync(); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		elapse(time.Hour)
		expect(t, "syncs", syncs.Load(), 1)
	})
}

func TestCloseSyncs(t *testing.T) {
	mem := vfs.NewCrashableMem()
	s := start(t, Options{FS: mem})
	s.write(t, 0, 10)
	check(t, s.records.Close())
	expect(t, "values", start(t, Options{FS: cutPower(mem, 0, 0)}).count(t), 10)
}
