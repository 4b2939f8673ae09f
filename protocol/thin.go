package protocol

// DeleteHorizon returns the time, in Unix milliseconds, from which compaction may remove
// the batch's tombstones, or NoTimestamp. It stands in the place of the base timestamp.
func (b Batch) DeleteHorizon() int64 {
	if !b.has(deleteHorizonBit) {
		return NoTimestamp
	}
	return b.int64At(atBaseTimestamp)
}

// Thin returns a copy with only the records at the given offsets, which must rise, and with a
// delete horizon unless that is NoTimestamp. The copy covers the same offsets and sequences.
// It keeps the codec, unless it is a bare header.
func (b Batch) Thin(offsets []int64, deleteHorizon int64) (Batch, error) {
	builder := newBatchBuilder(b, NoTimestamp)
	builder.header.setAttribute(deleteHorizonBit, 0)
	if len(offsets) == 0 {
		return builder.finish(CodecNone), nil
	}
	if deleteHorizon != NoTimestamp {
		builder.header.setAttribute(deleteHorizonBit, deleteHorizonBit)
		builder.header.putInt64(atBaseTimestamp, deleteHorizon)
	}
	err := b.Each(func(r Record) bool {
		if r.Offset == offsets[0] {
			if builder.count == 0 && deleteHorizon == NoTimestamp {
				builder.header.putInt64(atBaseTimestamp, r.Timestamp)
			}
			builder.add(r)
			offsets = offsets[1:]
		}
		return len(offsets) > 0
	})
	if err != nil {
		return nil, err
	}
	return builder.finish(b.Codec()), nil
}
