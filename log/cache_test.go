package log

import (
	"testing"

	"github.com/kiesel-mq/kiesel/internal/disk"
)

// shared reports whether two readers of an offset get the same memory.
func (r *rig) shared(offset int64) bool {
	first, err := r.log(0).Read(offset, noLimit, 0, true)
	r.must(err)
	second, err := r.log(0).Read(offset, noLimit, 0, true)
	r.must(err)
	return &first[0][0] == &second[0][0]
}

func TestTailIsCachedOnlyWhileSomeoneReadsIt(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.cache.maxBytes = 10_000
	next := func() int64 { return r.produce(0, batchOf(1000)).BaseOffset }
	if r.shared(next()) {
		t.Error("a batch was cached before any reader came")
	}
	for range 30 {
		if !r.shared(next()) {
			t.Fatal("a reader at the end got a copy")
		}
	}
	if r.shared(1) || r.cache.bytes > r.cache.maxBytes {
		t.Errorf("the cache holds %d bytes, and the oldest batch", r.cache.bytes)
	}
	for range 30 {
		next()
	}
	if r.shared(next()) {
		t.Error("batches are still cached after the reader left")
	}
}

func TestBatchTooLargeForTheCacheIsNotSkipped(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.cache.maxBytes = 10_000
	for i, valueBytes := range []int{10, 10, 5000, 10} {
		r.produce(0, batchOf(valueBytes))
		batches, err := r.log(0).Read(int64(min(i, 1)), noLimit, 1<<20, false)
		if err != nil || len(batches) != max(i, 1) {
			t.Fatalf("after %d writes, read %d batches (error %v)", i+1, len(batches), err)
		}
	}
}
