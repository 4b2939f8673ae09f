package disk

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2"
)

const partitions = 16

func partitionKey(partition, offset int) []byte { return append(key(partition), key(offset)...) }

// writeRound commits one batch to each partition.
func (s store) writeRound(t testing.TB, offset int, content []byte) {
	batch := s.records.NewBatch()
	defer batch.Close()
	for partition := range partitions {
		check(t, batch.Set(partitionKey(partition, offset), content, nil))
	}
	check(t, batch.Commit(pebble.Sync))
}

func TestIdleStoreGivesDeletedSpaceBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := NewMemory()
		s := start(t, Options{FS: mem})
		tableBytes := func() (total int) {
			synctest.Wait()
			for path, content := range snapshot(t, mem, testDir) {
				if !strings.HasSuffix(path, ".log") {
					total += len(content)
				}
			}
			return total
		}
		for offset := range 64 {
			s.writeRound(t, offset, make([]byte, 16<<10))
		}
		check(t, s.records.Flush())
		before := tableBytes()

		from, to := partitionKey(1, 0), partitionKey(partitions, 0)
		check(t, s.records.DeleteRange(from, to, pebble.Sync))
		check(t, s.records.Flush())
		check(t, s.records.Compact(t.Context(), from, to, false))
		if after := tableBytes(); after > before/8 {
			t.Errorf("%d of %d bytes stay after 15 of 16 partitions were deleted", after, before)
		}
	})
}

func BenchmarkCommit(b *testing.B) {
	s := start(b, Options{Dir: b.TempDir()})
	content := make([]byte, 16<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	b.SetBytes(int64(partitions * len(content)))
	for offset := 0; b.Loop(); offset++ {
		s.writeRound(b, offset, content)
	}
}
