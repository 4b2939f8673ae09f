package log

import (
	"cmp"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

func TestMain(m *testing.M) {
	flag.Parse()
	checks := "40"
	if testing.Short() {
		checks = "8"
	} else if os.Getenv("KIESEL_TEST_FULL") == "1" {
		checks = "2000"
	}
	defaults := map[string]string{"seed": "1", "checks": checks, "steps": "60", "nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, strings.TrimPrefix(given.Name, "rapid.")) })
	for name, value := range defaults {
		if err := flag.Set("rapid."+name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// tester is what testing.T, testing.B and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// recordsDir is where a rig in memory keeps its database.
const recordsDir = "data/records"

// rig is a store that a test can restart and cut the power to.
type rig struct {
	*Store
	t        tester
	opts     disk.Options
	calendar clock.Calendar
}

func newRig(t tester, opts disk.Options) *rig {
	if opts.FS == nil {
		opts.FS = vfs.NewCrashableMem()
	}
	opts.Dir, opts.Logger = cmp.Or(opts.Dir, "data"), zerolog.Nop()
	r := &rig{t: t, opts: opts}
	r.must(r.open())
	t.Cleanup(r.close)
	return r
}

func (r *rig) open() error {
	folder, err := disk.Open(r.opts)
	r.must(err)
	r.must(folder.Begin())
	store, err := Open(Options{Folder: folder, Calendar: &r.calendar, Logger: r.opts.Logger})
	if err != nil {
		return errors.Join(err, folder.Close())
	}
	r.Store = store
	return nil
}

func (r *rig) close() { r.must(errors.Join(r.Close(), r.folder.Close())) }

func (r *rig) reopen() {
	r.close()
	r.must(r.open())
}

// cutPower restarts on what a disk would hold if it kept that share of the unsynced blocks.
func (r *rig) cutPower(keptPercent int, seed uint64) {
	r.opts.FS = r.opts.FS.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{
		UnsyncedDataPercent: keptPercent, RNG: rand.New(rand.NewPCG(seed, 0)),
	})
	r.reopen()
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("unexpected error: %v", err)
	}
}

func partitionID(index int) protocol.PartitionID {
	return protocol.PartitionID{Topic: protocol.ID{1}, Index: int32(index)}
}

func (r *rig) log(index int) *Partition {
	r.t.Helper()
	p, err := r.Partition(partitionID(index))
	r.must(err)
	return p
}

func (r *rig) try(w Write) Write {
	writes := []Write{w}
	r.Append(writes)
	return writes[0]
}

// produce appends and commits a client's batches.
func (r *rig) produce(index int, batches ...protocol.Batch) Write {
	r.t.Helper()
	w := r.try(Write{Partition: r.log(index), Batches: batches})
	r.must(w.Err)
	w.Partition.Commit(w.LastOffset + 1)
	return w
}

func (r *rig) readAll(index int) []protocol.Batch {
	r.t.Helper()
	start, end := r.log(index).Bounds()
	batches, err := r.log(index).Read(start, end, 1<<30, false)
	r.must(err)
	return batches
}

func (r *rig) wantBounds(index int, wantStart, wantEnd int64) {
	r.t.Helper()
	if start, end := r.log(index).Bounds(); start != wantStart || end != wantEnd {
		r.t.Fatalf("the log runs from %d to %d, want %d to %d", start, end, wantStart, wantEnd)
	}
}

func wantError(t tester, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

// batchAt returns a batch with a record of valueBytes for each timestamp.
func batchAt(valueBytes int, timestamps ...int64) protocol.Batch {
	records := make([]protocol.Record, len(timestamps))
	for i, timestamp := range timestamps {
		records[i] = protocol.Record{Timestamp: timestamp, Value: make([]byte, valueBytes)}
	}
	return protocol.NewBatch(protocol.CodecNone, records...)
}

// batchOf returns a batch of one record, stamped now.
func batchOf(valueBytes int) protocol.Batch { return batchAt(valueBytes, time.Now().UnixMilli()) }

// sent returns a batch of one record from an idempotent producer.
func sent(producer int64, epoch int16, sequence int32) protocol.Batch {
	batch := batchOf(8)
	batch.SetProducer(producer, epoch, sequence)
	return batch
}
