package log

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/kiesel-mq/kiesel/protocol"
)

// fill writes values of 100 bytes in batches of 100: every key once, and then every other key again and again.
func (r *rig) fill(index, records, keys int) {
	batch, value := make([]protocol.Record, 100), make([]byte, 100)
	for n := 0; n < records; n += len(batch) {
		for i := range batch {
			key := n + i
			if key >= keys {
				key = 2 * key % keys
			}
			batch[i] = protocol.Record{Timestamp: time.Now().UnixMilli(), Key: fmt.Appendf(nil, "key-%012d", key), Value: value}
		}
		r.produce(index, protocol.NewBatch(protocol.CodecNone, batch...))
	}
	r.must(r.db.Flush())
}

func BenchmarkCompact(b *testing.B) {
	const records = 2_000_000
	for _, c := range []struct{ keys, bufferMiB int }{{1000, 128}, {1_000_000, 128}, {1_000_000, 16}} {
		b.Run(fmt.Sprintf("keys=%d/buffer=%dMiB", c.keys, c.bufferMiB), func(b *testing.B) {
			r := newDiskRig(b)
			var peakBytes int64
			for index := 0; b.Loop(); index++ {
				b.StopTimer()
				r.fill(index, records, c.keys)
				b.SetBytes(r.log(index).Size())
				idleBytes, asked := liveHeapBytes(), 0
				b.StartTimer()
				r.must(r.log(index).Compact(probe{b.Context(), func() error {
					if asked++; asked%2000 == 0 {
						b.StopTimer()
						peakBytes = max(peakBytes, liveHeapBytes()-idleBytes)
						b.StartTimer()
					}
					return nil
				}}, Compaction{BufferBytes: int64(c.bufferMiB) << 20}))
			}
			b.ReportMetric(float64(peakBytes)/(1<<20), "peak-MiB")
		})
	}
}

func liveHeapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func BenchmarkCompactIdle(b *testing.B) {
	r := newDiskRig(b)
	r.put("a=1")
	for p, c, ctx := r.log(0), kafkaCompaction(), b.Context(); b.Loop(); {
		if err := p.CompactIfDue(ctx, c); err != nil {
			b.Fatal(err)
		}
	}
}

// The producer writes to the very partition that is being compacted.
func BenchmarkAppendDuringCompaction(b *testing.B) {
	r := newDiskRig(b)
	var worst time.Duration
	for index := 0; b.Loop(); index++ {
		r.fill(index, 1_000_000, 500_000)
		p, done := r.log(index), make(chan error, 1)
		go func() { done <- p.Compact(b.Context(), kafkaCompaction()) }()
		for len(done) == 0 {
			began := time.Now()
			r.produce(index, keyed(protocol.CodecNone, "a=1"))
			worst = max(worst, time.Since(began))
		}
		r.must(<-done)
	}
	b.ReportMetric(float64(worst.Microseconds())/1000, "worst-ms")
}
