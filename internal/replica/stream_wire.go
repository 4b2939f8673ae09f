package replica

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kiesel-mq/kiesel/protocol"
)

// A follower opens one stream to each of its leaders. It says where its log of each partition
// ends, and from then on the leader sends what it lacks without being asked, and the follower
// acknowledges. So a record costs one message each way, however many partitions the two share.

// CopyService is the name of the service that [Manager.ServeFollower] provides.
const CopyService = "copy"

// hello opens a stream, as JSON.
type hello struct {
	Broker int32
	Epoch  int64

	// Whom the follower means to reach.
	Cluster string
	Leader  int32
}

// What a follower says about a cursor.
const (
	noteSeek  = 'S' // opens it
	noteAck   = 'A'
	noteClose = 'C'
)

// note is one item of a follower's message.
type note struct {
	kind       int8
	cursor     int64 // never used twice, so nothing late is taken for a later seek's
	start, end int64

	// Only for a seek.
	partition              protocol.PartitionID
	leaderEpoch, lastEpoch int32
}

func (n note) appendTo(b []byte) []byte {
	b = appendNumbers(kbin.AppendInt8(b, n.kind), n.cursor, n.start, n.end)
	if n.kind == noteSeek {
		b = appendNumbers(kbin.AppendUuid(b, n.partition.Topic), int64(n.partition.Index), int64(n.leaderEpoch), int64(n.lastEpoch))
	}
	return b
}

func readNote(r *kbin.Reader) note {
	n := note{kind: r.Int8(), cursor: r.Varlong(), start: r.Varlong(), end: r.Varlong()}
	if n.kind == noteSeek {
		n.partition = protocol.PartitionID{Topic: r.Uuid(), Index: int32(r.Varlong())}
		n.leaderEpoch, n.lastEpoch = int32(r.Varlong()), int32(r.Varlong())
	}
	return n
}

// What a leader says about a cursor. After the last two it says no more, and the follower seeks again.
const (
	chunkRecords  = 'R'
	chunkTruncate = 'T' // the logs part where epoch ends, which for the leader is at offset
	chunkReset    = 'Z' // the leader no longer has what comes next; begin anew at offset
)

// chunk is one item of a leader's message.
type chunk struct {
	kind      int8
	cursor    int64
	offset    int64 // with records: the leader's log start
	epoch     int32
	committed int64
	batches   []protocol.Batch
}

// Below this size, copying a batch is cheaper than one more piece in a vectored write.
const spliceBytes = 2048

// message is chunks on their way out, with their large batches left where they lie.
type message struct {
	pieces [][]byte
	tail   []byte
	bytes  int
}

func (m *message) add(c chunk) {
	m.tail = appendNumbers(kbin.AppendInt8(m.tail, c.kind), c.cursor, c.offset, int64(c.epoch), c.committed, int64(len(c.batches)))
	for _, batch := range c.batches {
		m.tail, m.bytes = appendNumbers(m.tail, int64(len(batch))), m.bytes+len(batch)
		if len(batch) < spliceBytes {
			m.tail = append(m.tail, batch...)
		} else {
			m.pieces, m.tail = append(m.pieces, m.tail, batch), m.tail[len(m.tail):]
		}
	}
}

func readChunk(r *kbin.Reader) chunk {
	c := chunk{kind: r.Int8(), cursor: r.Varlong(), offset: r.Varlong(), epoch: int32(r.Varlong()), committed: r.Varlong()}
	for count := r.Varlong(); count > 0 && r.Ok(); count-- {
		c.batches = append(c.batches, r.Span(int(r.Varlong())))
	}
	return c
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = kbin.AppendVarlong(b, n)
	}
	return b
}

// readAll returns the items of a message. They point into it.
func readAll[T any](data []byte, read func(*kbin.Reader) T) (items []T, err error) {
	r := kbin.Reader{Src: data}
	for len(r.Src) > 0 && r.Ok() {
		items = append(items, read(&r))
	}
	if !r.Ok() {
		return nil, fmt.Errorf("%w: a replication message is cut short", protocol.ErrMalformed)
	}
	return items, nil
}
