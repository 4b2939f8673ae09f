package disk

import (
	"errors"
	"fmt"
	"time"
)

// ErrFull is why [Records.Room] refuses while the disk is full, or nearly so.
var ErrFull = errors.New("the disk is full")

const (
	// reserveBytes stays free for the flushes and compactions through which
	// deletions give space back. A small disk keeps a quarter of its size.
	reserveBytes = 128 << 20

	// No disk takes ampleBytes in ampleFor, so with that much to spare it is not measured again sooner.
	ampleBytes = 1 << 30
	ampleFor   = 100 * time.Millisecond
)

// Room reports whether new records may be written. It returns [ErrFull] below the
// reserve or while a write waits for room, and the failure of a failed folder.
// It is cheap enough for every append. Deletions should go ahead without asking.
func (r *Records) Room() error {
	select {
	case <-r.Blocked():
		return fmt.Errorf("%w: a write to %s is waiting for room", ErrFull, r.folder.dir)
	default:
	}
	if err := r.Err(); err != nil {
		return err
	}
	if r.Ample() {
		return nil
	}
	return r.measure()
}

// Ample reports whether the disk has just been seen with so much room that a write cannot fill it.
func (r *Records) Ample() bool {
	until := r.ampleUntil.Load()
	return until != nil && time.Now().Before(*until)
}

// Blocked returns a channel that is closed once a write waits for room, or already
// is. Any call into Pebble that writes may then wait as long, so make it on another
// goroutine and select on this. A commit that was given up on still lands once there
// is room. Ask for the channel anew for each commit.
func (r *Records) Blocked() <-chan struct{} { return r.folder.health.whenBlocked() }

func (r *Records) measure() error {
	f := r.folder
	usage, err := f.fs.GetDiskUsage(f.dir)
	if err != nil {
		return nil // A disk of unknown size is full when a write says so.
	}
	free, reserve := usage.AvailBytes, min(reserveBytes, usage.TotalBytes/4)
	if free < reserve {
		if !r.low.Swap(true) {
			f.logger.Error().Str("dir", f.dir).Uint64("free_bytes", free).Uint64("reserve_bytes", reserve).
				Msg("the disk is nearly full; records are refused until there is room")
		}
		return fmt.Errorf("%w: %s has %d bytes free and keeps %d in reserve", ErrFull, f.dir, free, reserve)
	}
	if r.low.Swap(false) {
		f.logger.Info().Str("dir", f.dir).Uint64("free_bytes", free).Msg("the disk has room for records again")
	}
	if free-reserve >= ampleBytes {
		r.ampleUntil.Store(new(time.Now().Add(ampleFor)))
	}
	return nil
}
