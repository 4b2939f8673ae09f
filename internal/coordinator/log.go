package coordinator

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	loadReadBytes = 1 << 20

	// A step's writes share a batch up to this size, far below any usual max.message.bytes.
	sharedBatchBytes = 64 << 10
)

// load builds a machine from the whole log. That may include records that are not yet
// committed, which is safe because every answer waits for the end of what was replayed.
func (s *shard[M]) load() error {
	offset, end, err := s.log.Bounds()
	if err != nil {
		return err
	}
	machine := s.opts.NewMachine()
	for offset < end {
		if s.isDropped() {
			return kerr.NotCoordinator
		}
		batches, err := s.log.Read(offset, loadReadBytes)
		if err != nil {
			return fmt.Errorf("reading from offset %d: %w", offset, err)
		}
		if len(batches) == 0 {
			break // Compaction has removed the rest.
		}
		for _, batch := range batches {
			if err := replayBatch(machine, batch); err != nil {
				return fmt.Errorf("replaying the batch at offset %d: %w", batch.BaseOffset(), err)
			}
			offset = batch.LastOffset() + 1
		}
	}
	s.live = &instance[M]{machine: machine, end: end}
	s.live.ctx, s.live.cancel = context.WithCancel(context.Background())
	return nil
}

func replayBatch(machine Machine, batch protocol.Batch) error {
	replay := machine.Replay
	if m, ok := machine.(Transactional); ok && batch.IsTransactional() {
		if marker, ok := batch.Marker(); ok {
			m.ReplayMarker(batch.ProducerID(), marker.Commit)
		}
		replay = func(record protocol.Record) error { return m.ReplayPending(batch.ProducerID(), record) }
	}
	if batch.IsControl() {
		return nil
	}
	var failure error
	err := batch.Each(func(record protocol.Record) bool {
		failure = replay(record)
		return failure == nil
	})
	return cmp.Or(err, failure)
}

// store appends a step's records and replays them, batch by batch, so that the machine
// matches the log even if a later batch is refused.
func (s *shard[M]) store(step *Step) error {
	for writes := step.Writes; len(writes) > 0; {
		var records []protocol.Record
		records, writes = nextBatch(writes)
		for i := range records {
			records[i].Timestamp = step.Now.UnixMilli()
		}
		end, err := s.log.Append(protocol.NewBatch(protocol.CodecNone, records...))
		if err != nil {
			return err
		}
		for i, record := range records {
			record.Offset = end - int64(len(records)-i)
			if err := s.live.machine.Replay(record); err != nil {
				return fmt.Errorf("replaying the new record at offset %d: %w", record.Offset, err)
			}
		}
		s.live.end = end
	}
	for _, w := range step.InTransactions {
		end, err := s.log.AppendInTransaction(w.Batches[0], w.Guard, w.RaisesEpoch)
		if err == nil {
			err = replayBatch(s.live.machine, w.Batches[0])
		}
		if err != nil {
			return err
		}
		s.live.end = end
	}
	return nil
}

// nextBatch takes the first write, and as many of the following as may share its batch.
func nextBatch(writes [][]protocol.Record) (records []protocol.Record, rest [][]protocol.Record) {
	size := 0
	for i, write := range writes {
		for _, record := range write {
			size += len(record.Key) + len(record.Value)
		}
		if i > 0 && size > sharedBatchBytes {
			return records, writes[i:]
		}
		records = append(records, write...)
	}
	return records, nil
}
