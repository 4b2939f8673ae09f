package log

import (
	"math"
	"testing"
	"time"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

const day = 24 * time.Hour

func TestAdvancingTheCalendarAgesOnlyWhatIsStored(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.produce(0, batchOf(1), batchAt(1, protocol.NoTimestamp))
	r.must(r.log(0).Retain(day.Milliseconds(), -1))
	r.wantBounds(0, 0, 2)

	r.calendar.Advance(2 * day)
	r.produce(0, batchOf(1), batchAt(1, math.MaxInt64))
	r.must(r.log(0).Retain(-1, -1))
	r.wantBounds(0, 0, 4)
	r.must(r.log(0).Retain(day.Milliseconds(), -1))
	r.wantBounds(0, 2, 4)

	r.calendar.Advance(2 * day)
	r.must(r.log(0).Retain(day.Milliseconds(), -1))
	r.wantBounds(0, 3, 4)
}

func TestRetentionBySizeKeepsAtLeastTheLimit(t *testing.T) {
	r := newRig(t, disk.Options{})
	for range 10 {
		r.produce(0, batchOf(100))
	}
	r.must(r.log(0).Retain(-1, r.log(0).Size()/4))
	r.wantBounds(0, 7, 10)
}

func TestRetentionSparesWhatIsNotCommitted(t *testing.T) {
	r := newRig(t, disk.Options{})
	r.produce(0, batchAt(1, 1000))
	r.must(r.try(Write{Partition: r.log(0), Batches: []protocol.Batch{batchAt(1, 1000)}}).Err)
	r.must(r.log(0).Retain(0, 0))
	r.wantBounds(0, 1, 2)
}
