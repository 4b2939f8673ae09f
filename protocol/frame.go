package protocol

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrMalformed is wrapped by every error that is the fault of the bytes a peer
// sent. Kafka answers them by closing the connection.
var ErrMalformed = errors.New("malformed request")

const (
	// Key, version, correlation id and the length of the client id.
	minFrameBytes = 10

	// Decoding can multiply a frame by 32, and only a Produce has a reason to be large.
	maxPlainFrameBytes = 16 << 20

	// Beyond this size a buffer grows only as the bytes arrive, so that a bare
	// length cannot claim memory.
	trustedFrameBytes = 2 << 20
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// NextFrame waits for a request to begin, and returns its size and API key.
// Read the frame itself with [ReadFrame].
func NextFrame(r *bufio.Reader, maxBytes int) (size int, key kmsg.Key, err error) {
	prefix, err := r.Peek(4)
	if err != nil {
		return 0, 0, err
	}
	size = int(int32(binary.BigEndian.Uint32(prefix)))
	if size < minFrameBytes || size > maxBytes {
		return 0, 0, badSize(prefix, size, maxBytes)
	}
	if prefix, err = r.Peek(6); err != nil {
		return 0, 0, err
	}
	key = kmsg.Key(binary.BigEndian.Uint16(prefix[4:]))
	if key != kmsg.Produce && size > maxPlainFrameBytes {
		return 0, 0, malformed("a frame of %d bytes is over the limit of %d for requests other than Produce",
			size, maxPlainFrameBytes)
	}
	_, err = r.Discard(4)
	return size, key, err
}

func badSize(prefix []byte, size, maxBytes int) error {
	switch {
	case isHTTP(prefix):
		return malformed("the peer spoke HTTP, but this port serves the Kafka protocol")
	case bytes.HasPrefix(prefix, []byte{0x16, 0x03}):
		return malformed("the peer began a TLS handshake, but this listener is plaintext")
	case size > maxBytes:
		return malformed("a frame of %d bytes is over socket.request.max.bytes (%d)", size, maxBytes)
	default:
		return malformed("a frame of %d bytes cannot hold a request", size)
	}
}

func isHTTP(prefix []byte) bool {
	switch string(prefix) {
	case "GET ", "PUT ", "POST", "HEAD", "DELE", "OPTI", "PATC", "CONN", "TRAC", "PRI ":
		return true
	}
	return false
}

// ReadFrame reads the size bytes that [NextFrame] announced, into buf if they fit.
func ReadFrame(r io.Reader, size int, buf []byte) ([]byte, error) {
	frame := buf[:0]
	for len(frame) < size {
		step := min(size-len(frame), max(trustedFrameBytes, len(frame)))
		frame = slices.Grow(frame, step)
		if _, err := io.ReadFull(r, frame[len(frame):len(frame)+step]); err != nil {
			return nil, err
		}
		frame = frame[:len(frame)+step]
	}
	return frame, nil
}
