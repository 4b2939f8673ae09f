package disk

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// The journal is a run of frames, one for each Append, in big-endian:
//
//	uint32  length of the body
//	uint32  CRC-32 of the body
//	uint32  CRC-32 of the frame's offset in the file (uint64) and the two fields above
//	body    entries, each a uvarint length and that many bytes
//
// With the offset in the checksum, an entry that holds a copy of a frame is not taken for one.
const (
	frameHeaderBytes = 12
	sectorBytes      = 512
)

func appendFrame(dst []byte, offset int, entries [][]byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, frameHeaderBytes)...)
	for _, entry := range entries {
		dst = append(binary.AppendUvarint(dst, uint64(len(entry))), entry...)
	}
	header, body := dst[start:], dst[start+frameHeaderBytes:]
	binary.BigEndian.PutUint32(header, uint32(len(body)))
	binary.BigEndian.PutUint32(header[4:], crc32.ChecksumIEEE(body))
	binary.BigEndian.PutUint32(header[8:], headerChecksum(offset, header))
	return dst
}

func headerChecksum(offset int, header []byte) uint32 {
	var covered [16]byte
	binary.BigEndian.PutUint64(covered[:], uint64(offset))
	copy(covered[8:], header)
	return crc32.ChecksumIEEE(covered[:])
}

// frameAt returns where the frame at offset ends, and whether it is whole. Without a
// sound header, only the header counts as the frame. The end may lie beyond the file's.
func frameAt(file []byte, offset int) (end int64, whole bool) {
	header := file[offset:]
	end = int64(offset) + frameHeaderBytes
	if len(header) < frameHeaderBytes || binary.BigEndian.Uint32(header[8:]) != headerChecksum(offset, header) {
		return end, false
	}
	end += int64(binary.BigEndian.Uint32(header))
	return end, end <= int64(len(file)) &&
		binary.BigEndian.Uint32(header[4:]) == crc32.ChecksumIEEE(file[offset+frameHeaderBytes:end])
}

// readFrames returns the entries of a journal, and its length without a torn tail.
func readFrames(file []byte) (entries [][]byte, length int, err error) {
	for length == 0 || length < len(file) {
		end, whole := frameAt(file, length)
		if !whole {
			if isTorn(file, length, end) {
				break
			}
			return nil, 0, fmt.Errorf("bad checksum at byte %d", length)
		}
		for body := file[length+frameHeaderBytes : end]; len(body) > 0; {
			size, n := binary.Uvarint(body)
			if n <= 0 || size > uint64(len(body)-n) {
				return nil, 0, fmt.Errorf("bad entry in the frame at byte %d", length)
			}
			body = body[n:]
			entries, body = append(entries, body[:size:size]), body[size:]
		}
		length = int(end)
	}
	return entries, length, nil
}

// isTorn reports whether a crash explains a bad frame. The first frame arrives by a
// rename, and each is synced before the next is written, so only a later, last frame
// can be torn. It is then short, or has a sector that was never written.
func isTorn(file []byte, offset int, end int64) bool {
	if offset == 0 {
		return false
	}
	for next := offset + 1; next < len(file); next++ {
		if _, whole := frameAt(file, next); whole {
			return false
		}
	}
	if end > int64(len(file)) {
		return true
	}
	for offset < int(end) {
		next := min(offset-offset%sectorBytes+sectorBytes, len(file))
		if len(bytes.TrimLeft(file[offset:next], "\x00")) == 0 {
			return true
		}
		offset = next
	}
	return false
}
