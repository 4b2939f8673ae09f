package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Codec is a way to compress the records of a batch.
type Codec int8

// The codecs, numbered as on the wire.
const (
	CodecNone Codec = iota
	CodecGzip
	CodecSnappy
	CodecLZ4
	CodecZstd
)

func (c Codec) String() string {
	if c < CodecNone || c > CodecZstd {
		return "unknown"
	}
	return [...]string{"uncompressed", "gzip", "snappy", "lz4", "zstd"}[c]
}

const (
	// A small batch can decompress to nearly any size.
	maxDecompressedBytes = 256 << 20
	maxPooledBytes       = 4 << 20
)

var errTooLarge = errors.New("it expands to more than 256 MiB")

// The pools hold plain memory: no goroutine, timer or channel, so they can be
// shared between brokers and synctest bubbles.
var (
	buffers     = sync.Pool{New: func() any { return new(buffer) }}
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
	compressors = [...]sync.Pool{
		CodecGzip: {New: func() any { return gzip.NewWriter(nil) }},
		CodecLZ4:  {New: newLZ4Writer},
		CodecZstd: {New: newZstdWriter},
	}

	// A decoder holds a channel, so the only one is made before any bubble exists.
	zstdDecoder, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxDecompressedBytes))
)

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func newLZ4Writer() any {
	w := lz4.NewWriter(nil)
	_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) // Constant, valid options.
	return w
}

func newZstdWriter() any {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return w
}

type buffer struct{ bytes []byte }

func borrowBuffer() *buffer { return buffers.Get().(*buffer) }

func (b *buffer) release() {
	if cap(b.bytes) <= maxPooledBytes {
		buffers.Put(b)
	}
}

// compress appends the compressed form of src to dst.
func (c Codec) compress(dst, src []byte) []byte {
	switch c {
	case CodecNone:
		return append(dst, src...)
	case CodecSnappy:
		return append(dst, xerial.Encode(nil, src)...)
	default:
		out := bytes.NewBuffer(dst)
		w := compressors[c].Get().(compressor)
		defer compressors[c].Put(w)
		w.Reset(out)
		// Writing to memory cannot fail.
		_, _ = w.Write(src)
		_ = w.Close()
		return out.Bytes()
	}
}

// decompress returns the plain form of src, which is src itself or lies in scratch.
func (c Codec) decompress(scratch *buffer, src []byte) ([]byte, error) {
	plain := scratch.bytes[:0]
	var err error
	switch c {
	case CodecNone:
		return src, nil
	case CodecGzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err = r.Reset(bytes.NewReader(src)); err == nil {
			plain, err = readBounded(plain, r)
		}
	case CodecSnappy:
		plain, err = decodeSnappy(plain, src)
	case CodecLZ4:
		r := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(r)
		r.Reset(bytes.NewReader(src))
		plain, err = readBounded(plain, r)
	case CodecZstd:
		plain, err = zstdDecoder.DecodeAll(src, plain)
	default:
		return nil, Errorf(kerr.InvalidRecord, "the batch names the unknown codec %d", c)
	}
	if err != nil {
		return nil, Errorf(kerr.InvalidRecord, "the %s batch does not decompress: %v", c, err)
	}
	scratch.bytes = plain
	return plain, nil
}

func readBounded(dst []byte, r io.Reader) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	n, err := out.ReadFrom(io.LimitReader(r, maxDecompressedBytes+1))
	if n > maxDecompressedBytes {
		return nil, errTooLarge
	}
	return out.Bytes(), err
}

// decodeSnappy reads both librdkafka's single block and Java's framed blocks.
func decodeSnappy(dst, src []byte) ([]byte, error) {
	const framedMagic, framedHeaderBytes = "\x82SNAPPY\x00", 16
	if len(src) < framedHeaderBytes || !bytes.HasPrefix(src, []byte(framedMagic)) {
		return decodeSnappyBlock(dst, src)
	}
	for src = src[framedHeaderBytes:]; len(src) > 0; {
		if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(len(src)-4) {
			return nil, io.ErrUnexpectedEOF
		}
		end := 4 + int(binary.BigEndian.Uint32(src))
		var err error
		if dst, err = decodeSnappyBlock(dst, src[4:end]); err != nil {
			return nil, err
		}
		src = src[end:]
	}
	return dst, nil
}

func decodeSnappyBlock(dst, block []byte) ([]byte, error) {
	size, err := snappy.DecodedLen(block)
	if err != nil {
		return nil, err
	}
	if size > maxDecompressedBytes-len(dst) {
		return nil, errTooLarge
	}
	dst = slices.Grow(dst, size)
	// Plain Decode also takes the extensions of S2, which consumers cannot read.
	_, err = snappy.DecodeStrict(dst[len(dst):len(dst)+size], block)
	return dst[:len(dst)+size], err
}
