package log

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

func newDiskRig(b *testing.B) *rig {
	b.ReportAllocs()
	return newRig(b, disk.Options{FS: vfs.Default, Dir: b.TempDir()})
}

// appender returns a function that sends an idempotent producer's next batch to each of some partitions.
func (r *rig) appender(producer int64, partitions, valueBytes int) func() error {
	writes := make([]Write, partitions)
	for index := range writes {
		writes[index] = Write{Partition: r.log(index), Batches: []protocol.Batch{batchOf(valueBytes)}}
	}
	sequence := int32(0)
	return func() error {
		for _, w := range writes {
			w.Batches[0].SetProducer(producer, 0, sequence)
		}
		sequence++
		r.Append(writes)
		for _, w := range writes {
			w.Partition.Commit(w.LastOffset + 1)
		}
		return writes[0].Err
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, valueBytes := range []int{100, 16 << 10} {
		for _, partitions := range []int{1, 16} {
			b.Run(fmt.Sprintf("bytes=%d/partitions=%d", valueBytes, partitions), func(b *testing.B) {
				r := newDiskRig(b)
				send := r.appender(7, partitions, valueBytes)
				b.SetBytes(int64(valueBytes * partitions))
				for b.Loop() {
					r.must(send())
				}
			})
		}
	}
}

func BenchmarkAppendConcurrently(b *testing.B) {
	r := newDiskRig(b)
	var producers atomic.Int64
	b.SetBytes(100)
	b.SetParallelism(8)
	b.RunParallel(func(pb *testing.PB) {
		for send := r.appender(producers.Add(1), 1, 100); pb.Next(); {
			if err := send(); err != nil {
				b.Error(err)
			}
		}
	})
}

// Half of the partitions keep a quarter as much as the others, so that every file is partly garbage.
func BenchmarkAppendUnderRetention(b *testing.B) {
	const valueBytes, partitions, appendsPerCheck = 16 << 10, 16, 256
	r := newDiskRig(b)
	send := r.appender(7, partitions, valueBytes)
	b.SetBytes(valueBytes * partitions)
	for i := 1; b.Loop(); i++ {
		r.must(send())
		for index := 0; index < partitions && i%appendsPerCheck == 0; index++ {
			r.must(r.log(index).Retain(-1, 8<<20<<(index%2*2)))
		}
	}
	var liveBytes int64
	for index := range partitions {
		liveBytes += r.log(index).Size()
	}
	b.ReportMetric(float64(r.db.Metrics().DiskSpaceUsage())/float64(liveBytes), "disk/live")
}

func BenchmarkRead(b *testing.B) {
	const valueBytes, batchesPerRead = 16 << 10, 64
	for name, count := range map[string]int64{"cache": 1 << 10, "disk": 8 << 10} {
		b.Run(name, func(b *testing.B) {
			r := newDiskRig(b)
			p := r.log(0)
			p.tail.followed = name == "cache"
			for range count {
				r.produce(0, batchOf(valueBytes))
			}
			r.must(r.db.Flush())
			b.SetBytes(valueBytes * batchesPerRead)
			for offset := int64(0); b.Loop(); offset = (offset + batchesPerRead) % count {
				_, err := p.Read(offset, offset+batchesPerRead, 2<<20, true)
				r.must(err)
			}
		})
	}
}
