package replica

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Fetch is a request for the records of some partitions.
type Fetch struct {
	Reads    []Read
	MinBytes int
	MaxBytes int
	MaxWait  time.Duration

	// ReadCommitted stops at the last stable offset, and lists the aborted transactions.
	ReadCommitted bool

	// Oversize lets the first batch exceed the limits, so that no consumer is stuck behind it.
	Oversize bool

	bytes int
}

// Read is one partition's share of a fetch, and its outcome.
type Read struct {
	Term     *Term // nil if Err is set from the start
	Offset   int64 // moves past the batches as they are read
	MaxBytes int

	Batches       []protocol.Batch
	Aborted       []log.Aborted
	HighWatermark int64
	Stable        int64
	LogStart      int64
	Err           error

	// Elsewhere is a nearer broker to read from. If it is set from the start, nothing is read or waited for.
	Elsewhere *int32

	bytes int
	full  bool // the next batch did not fit
}

// Run fills in the reads, and waits up to MaxWait until there are MinBytes or an error.
func (f *Fetch) Run(ctx context.Context) {
	if f.readOn() || f.MaxWait <= 0 || len(f.Reads) == 0 {
		return
	}
	w := pace.NewSignal()
	for i := range f.Reads {
		f.Reads[i].Term.watch(w)
	}
	defer func() {
		for i := range f.Reads {
			f.Reads[i].Term.unwatch(w)
		}
	}()
	deadline := time.NewTimer(f.MaxWait)
	defer deadline.Stop()
	for !f.readOn() {
		select {
		case <-w:
		case <-deadline.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

// readOn adds what has arrived since the last call, and reports whether it is time to reply.
func (f *Fetch) readOn() (done bool) {
	available := 0
	for i := range f.Reads {
		r := &f.Reads[i]
		if r.Err == nil && !r.full {
			r.Err = f.read(r)
		}
		switch {
		case r.Err != nil:
			r.Batches, done = nil, true
		case r.Elsewhere != nil:
			done = true
		case r.full:
			available += max(r.bytes, r.MaxBytes, 1)
		default:
			available += r.bytes
		}
	}
	return done || available >= f.MinBytes
}

func (f *Fetch) read(r *Read) error {
	v, err := r.Term.open()
	if err != nil {
		return err
	}
	start, end := v.log.Bounds()
	r.HighWatermark, r.Stable, r.LogStart = v.committed, v.readable(true), start
	from, limit := r.Offset, r.HighWatermark
	if f.ReadCommitted {
		limit = r.Stable
	}
	if r.Offset < start || r.Offset > end {
		return kerr.OffsetOutOfRange
	}
	if r.Offset >= limit || r.Elsewhere != nil {
		return nil
	}
	room := max(0, min(r.MaxBytes-r.bytes, f.MaxBytes-f.bytes))
	batches, err := v.log.Read(r.Offset, limit, room, f.Oversize && f.bytes == 0)
	for _, batch := range batches {
		r.bytes += len(batch)
		f.bytes += len(batch)
		r.Offset = batch.LastOffset() + 1
	}
	if r.Batches == nil {
		r.Batches = batches
	} else {
		r.Batches = append(r.Batches[:len(r.Batches):len(r.Batches)], batches...)
	}
	r.full = r.Offset < limit
	if err != nil || !f.ReadCommitted || len(batches) == 0 {
		return err
	}
	aborted, err := v.log.Aborted(from, r.Offset)
	earlier := r.Aborted // A transaction may reach into what the last call read.
	r.Aborted = append(earlier, slices.DeleteFunc(aborted, func(a log.Aborted) bool { return slices.Contains(earlier, a) })...)
	return err
}

// Bounds returns the offsets at which the log starts and ends.
func (t *Term) Bounds() (start, end int64, err error) {
	v, err := t.open()
	if err != nil {
		return 0, 0, err
	}
	start, end = v.log.Bounds()
	return start, end, nil
}

// Read returns at least one batch from offset on, committed or not, unless the log ends there.
func (t *Term) Read(offset int64, maxBytes int) ([]protocol.Batch, error) {
	v, err := t.open()
	if err != nil {
		return nil, err
	}
	return v.log.Read(offset, math.MaxInt64, maxBytes, true)
}
