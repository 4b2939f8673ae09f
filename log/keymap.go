package log

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
)

const (
	keySlotBytes    = 8
	keyHeaderBytes  = 12 // the offset, and the length of the key
	maxKeyPageBytes = 1 << 16
)

// keyMap holds the newest offset of each key, in a bounded amount of memory that it takes
// as it fills. It compares whole keys, so no record is lost to two keys with one hash.
type keyMap struct {
	seed      maphash.Seed
	slots     []keySlot // open addressing: a power of two, at most three quarters in use
	count     int
	pages     [][]byte // the entries, which never move
	pageBytes int
	leftBytes int64
}

type keySlot struct {
	hash uint32
	page uint16 // counting from 1, so that 0 marks a free slot
	at   uint16
}

func newKeyMap(maxBytes int64) *keyMap {
	const firstSlots = 16
	return &keyMap{
		seed: maphash.MakeSeed(), slots: make([]keySlot, firstSlots),
		pageBytes: int(min(maxBytes/8, maxKeyPageBytes)), leftBytes: maxBytes - firstSlots*keySlotBytes,
	}
}

// newest returns the offset of a key, or -1.
func (m *keyMap) newest(key []byte) int64 {
	if _, entry := m.find(key, m.hash(key)); entry != nil {
		return int64(binary.LittleEndian.Uint64(entry))
	}
	return -1
}

// put sets the offset of a key, unless the key is new and there is no room for it.
// The first key fits whatever its size, so that every pass gets somewhere.
func (m *keyMap) put(key []byte, offset int64) (fits bool) {
	hash := m.hash(key)
	slot, entry := m.find(key, hash)
	if entry != nil {
		binary.LittleEndian.PutUint64(entry, uint64(offset))
		return true
	}
	if m.count >= len(m.slots)/4*3 {
		return m.grow() && m.put(key, offset)
	}
	if !m.makeRoom(keyHeaderBytes + len(key)) {
		return false
	}
	page := &m.pages[len(m.pages)-1]
	*slot = keySlot{hash, uint16(len(m.pages)), uint16(len(*page))}
	*page = binary.LittleEndian.AppendUint64(*page, uint64(offset))
	*page = append(binary.LittleEndian.AppendUint32(*page, uint32(len(key))), key...)
	m.count++
	return true
}

func (m *keyMap) hash(key []byte) uint32 { return uint32(maphash.Bytes(m.seed, key)) }

// find returns the slot and the entry of a key, or else the free slot that it would take.
func (m *keyMap) find(key []byte, hash uint32) (slot *keySlot, entry []byte) {
	for i := hash; ; i++ {
		slot = &m.slots[i&uint32(len(m.slots)-1)]
		if slot.page == 0 {
			return slot, nil
		}
		if slot.hash == hash {
			entry = m.pages[slot.page-1][slot.at:]
			if bytes.Equal(key, entry[keyHeaderBytes:][:binary.LittleEndian.Uint32(entry[8:])]) {
				return slot, entry
			}
		}
	}
}

// grow doubles the slots, if there is room for the old and the new at once.
func (m *keyMap) grow() bool {
	oldBytes := int64(len(m.slots)) * keySlotBytes
	if 2*oldBytes > m.leftBytes {
		return false
	}
	slots := make([]keySlot, 2*len(m.slots))
	mask := uint32(len(slots) - 1)
	for _, slot := range m.slots {
		if slot.page == 0 {
			continue
		}
		i := slot.hash & mask
		for slots[i].page != 0 {
			i = (i + 1) & mask
		}
		slots[i] = slot
	}
	m.slots, m.leftBytes = slots, m.leftBytes-oldBytes
	return true
}

// makeRoom sees to it that the last page can take an entry. A large one gets a page to itself.
func (m *keyMap) makeRoom(entryBytes int) bool {
	if n := len(m.pages); n > 0 && cap(m.pages[n-1])-len(m.pages[n-1]) >= entryBytes {
		return true
	}
	size := max(m.pageBytes, entryBytes)
	if m.count > 0 && (int64(size) > m.leftBytes || len(m.pages) == math.MaxUint16) {
		return false
	}
	m.pages, m.leftBytes = append(m.pages, make([]byte, 0, size)), m.leftBytes-int64(size)
	return true
}
