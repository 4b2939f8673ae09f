package log

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

// dataBytes returns the size of the database's files, less its write-ahead logs, which are reused.
func (r *rig) dataBytes() (total int64) {
	synctest.Wait()
	names, err := r.opts.FS.List(recordsDir)
	r.must(err)
	for _, name := range names {
		info, err := r.opts.FS.Stat(r.opts.FS.PathJoin(recordsDir, name))
		r.must(err)
		if !strings.HasSuffix(name, ".log") {
			total += info.Size()
		}
	}
	return total
}

func TestIdleStoreGivesSpaceBack(t *testing.T) {
	const partitions, eachBytes = 8, 2 << 20
	for name, test := range map[string]struct {
		valueBytes int
		remove     func(*rig, *Partition) error
	}{
		"deletion":      {16 << 10, func(r *rig, p *Partition) error { return r.Delete(p.id) }},
		"retention":     {16 << 10, func(_ *rig, p *Partition) error { return p.Retain(-1, 1) }},
		"truncation":    {16 << 10, func(_ *rig, p *Partition) error { return p.Truncate(1) }},
		"small batches": {400, func(_ *rig, p *Partition) error { return p.Retain(-1, 1) }},
		"restart before the pass": {16 << 10, func(r *rig, p *Partition) error {
			r.reclaimer.stop()
			defer r.reopen()
			return r.Delete(p.id)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, disk.Options{FS: vfs.NewMem()})
				for r.log(0).Size() < eachBytes {
					batches := make([]protocol.Batch, 64<<10/test.valueBytes)
					for i := range batches {
						batches[i] = batchOf(test.valueBytes)
					}
					for index := range partitions {
						r.produce(index, batches...)
					}
				}
				r.must(r.db.Flush())
				before, kept := r.dataBytes(), r.readAll(0)
				for index := 1; index < partitions; index++ {
					r.must(test.remove(r, r.log(index)))
				}
				if after := r.dataBytes(); after > before/4 {
					t.Errorf("%d of %d bytes are left, for an eighth of the records", after, before)
				}
				sameBatches(t, r.readAll(0), kept)
			})
		})
	}
}

// smallDisk is a disk that a test fills: up to the reserve, or to the last byte without notice.
type smallDisk struct {
	vfs.FS
	nearlyFull, full atomic.Bool
}

func newSmallDisk() *smallDisk {
	d := new(smallDisk)
	d.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if d.full.Load() && (op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpCreate) {
			return syscall.ENOSPC
		}
		return nil
	}))
	return d
}

func (d *smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	if d.nearlyFull.Load() {
		return vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 1 << 20}, nil
	}
	return vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 1 << 29}, nil
}

func TestNearlyFullDiskRefusesProducersAndGoesOnDeleting(t *testing.T) {
	d := newSmallDisk()
	r := newRig(t, disk.Options{FS: d})
	r.wantSend(0, 0, 0, nil)
	r.wantSend(0, 1, 1, nil)

	d.nearlyFull.Store(true)
	r.wantSend(0, 2, -1, kerr.KafkaStorageError)
	r.must(r.try(Write{Partition: r.log(1), Batches: []protocol.Batch{batchOf(1)}, Origin: FromCoordinator}).Err)
	r.must(r.log(0).DeleteBefore(1))

	d.nearlyFull.Store(false)
	r.wantSend(0, 2, 2, nil)
	r.reopen()
	r.wantBounds(0, 1, 3)
}

func TestDiskThatFillsUnderAWriteLosesNothingAndPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSmallDisk()
		r := newRig(t, disk.Options{FS: d})
		r.wantSend(0, 0, 0, nil)

		d.full.Store(true)
		r.wantSend(0, 1, -1, kerr.KafkaStorageError)
		r.wantSend(0, 1, -1, kerr.KafkaStorageError) // The first try is not durable, so this is no success.
		if batches := r.readAll(0); len(batches) != 1 {
			t.Errorf("readers see %d batches, want the one that was acknowledged", len(batches))
		}

		d.full.Store(false)
		r.log(0).Settle()
		r.wantSend(0, 1, 1, nil)
		r.wantSend(0, 2, 2, nil)
		r.reopen()
		r.wantBounds(0, 0, 3)
	})
}

func TestCloseDoesNotWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSmallDisk()
		r := newRig(t, disk.Options{FS: d})
		r.wantSend(0, 0, 0, nil)
		d.full.Store(true)
		r.wantSend(0, 1, -1, kerr.KafkaStorageError)
		r.close()

		d.full.Store(false)
		r.must(r.open())
		r.wantBounds(0, 0, 1)
	})
}

func TestCloseEndsAPassInAFailedFolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newSmallDisk()
		r := newRig(t, disk.Options{FS: d})
		r.produce(0, batchOf(2*minGarbageBytes))
		r.reclaimer.stop()
		r.must(r.Delete(partitionID(0)))

		d.full.Store(true)
		var err error
		r.reclaimer, err = startReclaimer(r.Store)
		r.must(err)
		synctest.Wait()
		r.close()

		d.full.Store(false)
		r.must(r.open())
		if left := r.dataBytes(); left > minGarbageBytes {
			t.Errorf("%d bytes are left after the restart", left)
		}
	})
}
