package replica

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/log"
)

func TestOffsetsAreFoundByTimeAndByEpoch(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		first := time.Now().UnixMilli()
		r.produce(0)
		time.Sleep(time.Second)
		r.apply(ledBy(0, 1, 2))
		r.produce(0)
		r.apply(ledBy(0, 1, 4))

		second := &log.Position{Offset: 1, Timestamp: first + 1000, LeaderEpoch: 2}
		for timestamp, want := range map[int64]*log.Position{
			Earliest: {Timestamp: -1}, Latest: {Offset: 2, Timestamp: -1, LeaderEpoch: 4},
			first: {Timestamp: first}, first + 1: second, LargestTime: second, first + 1001: nil, LatestTiered: nil,
		} {
			got, found, err := r.term(0).Find(timestamp, false)
			check(t, err)
			if expect(t, fmt.Sprint("found at ", timestamp), found, want != nil); found {
				expect(t, fmt.Sprint("position at ", timestamp), got, *want)
			}
		}
		for epoch, want := range [][2]int64{{0, 1}, {0, 1}, {2, 2}, {2, 2}, {4, 2}, {-1, -1}} {
			found, end, err := r.term(0).EpochEnd(int32(epoch))
			check(t, err)
			expect(t, fmt.Sprint("end of epoch ", epoch), [2]int64{int64(found), end}, want)
		}
	})
}

func TestDeposedLeaderDoesNotDenyItsSuccessorsEpoch(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.apply(shared(4, 1, 2))
		_, _, err := r.term(0).EpochEnd(4)
		check(t, err)
		_, _, err = r.term(0).EpochEnd(5)
		expectError(t, err, kerr.UnknownLeaderEpoch)
	})
}

func TestDeleteBeforeOnlyMovesForward(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.produce(0, 0, 0)
		for _, c := range []struct {
			offset, start int64
			err           error
		}{{4, 0, kerr.OffsetOutOfRange}, {-2, 0, kerr.OffsetOutOfRange}, {2, 2, nil}, {1, 2, nil}, {Latest, 3, nil}} {
			start, err := r.term(0).DeleteBefore(c.offset)
			expectError(t, err, c.err)
			expect(t, "start", start, c.start)
		}
		r.apply(topic(map[string]string{"cleanup.policy": "compact"}))
		_, err := r.term(0).DeleteBefore(Latest)
		expectError(t, err, kerr.PolicyViolation)
	})
}
