package log

import "math"

// backlog decides when a partition is compacted, and how far. There are no segments, so
// it follows the index and works out where Kafka's would begin and end. It sees each
// entry once, and lives in memory: after a restart it begins again at the first dirty one.
type backlog struct {
	minLagMillis int64 // under which its segments were found ripe

	// The dirty segments that are closed and old enough, taken together.
	ripeTo       int64
	ripeBytes    int64
	ripeSince    int64 // the earliest time at which one of them began
	ripeAppended int64 // the appendedBytes of their last entry

	// The segment that follows them, as far as it has been seen.
	segment segment
	next    int64
}

type segment struct {
	sizeBytes           int64
	firstTime, lastTime int64 // see moment.aged
	appendedBytes       int64
	closed              bool
}

// skipTo forgets what lies wholly before the first dirty offset.
func (b *backlog) skipTo(dirtyFrom int64) {
	if dirtyFrom >= b.next {
		*b = backlog{minLagMillis: b.minLagMillis, next: dirtyFrom}
	} else if dirtyFrom >= b.ripeTo {
		b.ripeBytes = 0
	}
}

// add takes the next batch, unless that lies behind a segment which is too young.
func (b *backlog) add(e indexEntry, now int64, c Compaction) (taken bool) {
	s := &b.segment
	if s.sizeBytes > 0 {
		tooLong := s.firstTime < e.agedTime && e.agedTime-s.firstTime > min(c.SegmentMillis, c.MaxLagMillis)
		s.closed = s.closed || tooLong || s.sizeBytes+e.sizeBytes > c.SegmentBytes
	}
	if !b.ripen(now, c) {
		return false
	}
	if s.sizeBytes == 0 {
		s.firstTime = e.agedTime
	}
	s.sizeBytes, s.lastTime, s.appendedBytes = s.sizeBytes+e.sizeBytes, max(s.lastTime, e.agedTime), e.appendedBytes
	b.next = e.last + 1
	return true
}

// ripen counts a closed segment as ripe if it is old enough, and reports whether an open one is next.
func (b *backlog) ripen(now int64, c Compaction) (open bool) {
	s := b.segment
	if !s.closed {
		return true
	}
	if c.MinLagMillis > 0 && now-s.lastTime < c.MinLagMillis {
		return false
	}
	if b.ripeBytes == 0 {
		b.ripeSince = math.MaxInt64
	}
	b.ripeTo, b.ripeBytes, b.ripeAppended = b.next, b.ripeBytes+s.sizeBytes, s.appendedBytes
	b.ripeSince, b.segment = min(b.ripeSince, s.firstTime), segment{}
	return true
}

// due reports whether the ripe segments call for a pass. All discarded bytes
// lie before their end, so the rest of what was appended up to there is still stored.
func (b *backlog) due(discardedBytes, now int64, c Compaction) bool {
	totalBytes := b.ripeAppended - discardedBytes
	dirtyBytes := min(b.ripeBytes, totalBytes)
	return dirtyBytes > 0 && (float64(dirtyBytes) > c.MinDirtyRatio*float64(totalBytes) || now-b.ripeSince > c.MaxLagMillis)
}
