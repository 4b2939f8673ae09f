package replica

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kiesel-mq/kiesel/protocol"
)

func TestNotesSurviveTheWireUnlessCutShort(t *testing.T) {
	notes := []note{
		{kind: noteAck, cursor: 1, start: 2, end: 1 << 40},
		{kind: noteSeek, cursor: 2, end: 3, partition: partition(4), leaderEpoch: 5, lastEpoch: -1},
	}
	data := notes[1].appendTo(notes[0].appendTo(nil))
	got, err := readAll(data, readNote)
	check(t, err)
	expect(t, "notes", got, notes, cmp.AllowUnexported(note{}))
	_, err = readAll(data[:len(data)-1], readNote)
	expectError(t, err, protocol.ErrMalformed)
}

func TestChunksSurviveTheWireUnlessCutShort(t *testing.T) {
	small, large := protocol.Batch("small"), protocol.Batch(bytes.Repeat([]byte("x"), spliceBytes))
	chunks := []chunk{
		{kind: chunkTruncate, cursor: 1, offset: 2, epoch: -1},
		{kind: chunkRecords, cursor: 2, committed: 3, batches: []protocol.Batch{large, small, large, large}},
		{kind: chunkRecords, cursor: 3, offset: 4, batches: []protocol.Batch{small}},
	}
	var m message
	for _, c := range chunks {
		m.add(c)
	}
	data := slices.Concat(append(m.pieces, m.tail)...)
	got, err := readAll(data, readChunk)
	check(t, err)
	expect(t, "chunks", got, chunks, cmp.AllowUnexported(chunk{}))
	_, err = readAll(data[:len(data)-1], readChunk)
	expectError(t, err, protocol.ErrMalformed)
}
