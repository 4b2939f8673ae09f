package disk

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

// No system announces that a disk has room again, so a held write has to try.
const (
	firstRetry   = 10 * time.Millisecond
	slowestRetry = 500 * time.Millisecond
)

// health decides what becomes of a write that goes wrong.
type health struct {
	dir    string
	logger zerolog.Logger

	failure  atomic.Pointer[error]
	failed   chan struct{}
	stopping chan struct{}
	stop     func()

	mu      sync.Mutex
	held    int           // writes that wait for room
	blocked chan struct{} // closed while held > 0
}

func newHealth(dir string, logger zerolog.Logger) *health {
	h := &health{
		dir:      dir,
		logger:   logger,
		failed:   make(chan struct{}),
		stopping: make(chan struct{}),
		blocked:  make(chan struct{}),
	}
	h.stop = sync.OnceFunc(func() { close(h.stopping) })
	return h
}

func (h *health) err() error {
	if err := h.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (h *health) fail(err error) {
	err = cmp.Or(err, errors.New("the data folder was abandoned"))
	if h.failure.CompareAndSwap(nil, &err) {
		close(h.failed)
	}
}

// once makes a change that must not be tried twice. After a failed sync the system
// may have dropped the data, and a second sync would succeed without it.
func (h *health) once(change func() error) {
	if h.err() != nil {
		return
	}
	if err := change(); err != nil {
		h.fail(writeError(h.dir, err))
	}
}

// persist makes a change, waiting for room if it has to.
func (h *health) persist(change func() error) {
	h.once(func() error {
		err := change()
		if !vfs.IsNoSpaceError(err) {
			return err
		}
		h.hold(err)
		defer h.release()
		for wait := firstRetry; vfs.IsNoSpaceError(err) && h.pause(wait); wait = min(2*wait, slowestRetry) {
			err = change()
		}
		if err != nil {
			// Before the release, so that Room never passes in between.
			h.fail(writeError(h.dir, err))
		}
		return nil
	})
}

// pause waits, and reports whether another try is still wanted.
func (h *health) pause(wait time.Duration) bool {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return h.err() == nil
	case <-h.stopping:
	case <-h.failed:
	}
	return false
}

func (h *health) hold(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held++; h.held == 1 {
		close(h.blocked)
		h.logger.Error().Err(cause).Str("dir", h.dir).Msg("the disk is full; writes wait until there is room")
	}
}

func (h *health) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held--; h.held == 0 {
		h.blocked = make(chan struct{})
		if h.err() == nil {
			h.logger.Info().Str("dir", h.dir).Msg("the disk takes writes again")
		}
	}
}

func (h *health) whenBlocked() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.blocked
}
