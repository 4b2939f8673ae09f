package coordinator

import (
	"math"
	"unicode/utf16"
)

// PartitionFor returns the partition that holds a group or transactional id. Tools
// work it out for themselves, so it has to be Kafka's: Java's String.hashCode,
// without its sign.
func PartitionFor(key string, partitions int) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(key)) {
		hash = 31*hash + int32(unit)
	}
	if hash == math.MinInt32 {
		return 0 // It has no positive counterpart.
	}
	return max(hash, -hash) % int32(partitions)
}
