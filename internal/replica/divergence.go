package replica

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Divergence tells a reader that it holds records which this log does not. They agree up to the End of Epoch at most.
type Divergence struct {
	Epoch int32
	End   int64

	HighWatermark, LogStart int64
}

func (d *Divergence) Error() string {
	return fmt.Sprintf("the logs diverge: leader epoch %d ends at offset %d", d.Epoch, d.End)
}

// CheckFetched returns a [Divergence] if a reader cannot have come to offset, with a last record of that epoch, along this log.
func (t *Term) CheckFetched(epoch int32, offset int64) error {
	v, err := t.open()
	if err != nil {
		return err
	}
	found, end, err := t.EpochEnd(epoch)
	switch start, _ := v.log.Bounds(); {
	case err != nil:
		return err
	case found < 0 || offset < start:
		return kerr.OffsetOutOfRange
	case found < epoch || end < offset:
		return &Divergence{Epoch: found, End: end, HighWatermark: v.committed, LogStart: start}
	}
	return nil
}
