package disk

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func entries(texts ...string) (list [][]byte) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

func openJournal(t *testing.T, fsys vfs.FS) (*Journal, [][]byte) {
	t.Helper()
	j, found, err := openFolder(t, Options{FS: fsys}).OpenJournal()
	check(t, err)
	return j, found
}

// journalOf returns the file that an Append of each text leaves.
func journalOf(texts ...string) []byte {
	file := appendFrame(nil, 0, nil)
	for _, text := range texts {
		file = appendFrame(file, len(file), entries(text))
	}
	return file
}

func TestJournalChangesAreDurableOnReturn(t *testing.T) {
	mem := vfs.NewCrashableMem()
	j, found := openJournal(t, mem)
	expect(t, "a new journal", found, nil)
	survivors := func() [][]byte {
		_, found := openJournal(t, cutPower(mem, 0, 0))
		return found
	}

	check(t, j.Append(entries("a", "")...))
	check(t, j.Append())
	check(t, j.Append(entries("b")...))
	expect(t, "appended", survivors(), entries("a", "", "b"))
	check(t, j.Replace(entries("snapshot")...))
	expect(t, "replaced", survivors(), entries("snapshot"))
	check(t, j.Append(entries("c")...))
	expect(t, "appended again", survivors(), entries("snapshot", "c"))
	check(t, j.Replace())
	expect(t, "emptied", survivors(), nil)

	check(t, j.Close())
	expectError(t, j.Append(entries("d")...), "closed")
}

func TestJournalChangesAreAtomic(t *testing.T) {
	long := strings.Repeat("long", 5000)
	states := [][][]byte{nil, entries("a", long), entries("a", long, long, "b"), entries(long, "c")}
	disks := crashesDuring(vfs.NewCrashableMem(), func(fsys vfs.FS) {
		j, _ := openJournal(t, fsys)
		check(t, j.Append(entries("a", long)...))
		check(t, j.Append(entries(long, "b")...))
		check(t, j.Replace(entries(long, "c")...))
	})
	for i, disk := range disks {
		_, found := openJournal(t, disk)
		if !slices.ContainsFunc(states, func(state [][]byte) bool { return slices.EqualFunc(state, found, bytes.Equal) }) {
			t.Fatalf("crash %d left part of a change: %d entries", i, len(found))
		}
	}
}

func TestJournalCutsATornTail(t *testing.T) {
	kept := len(journalOf("kept"))
	// The torn entry holds frames of its own, which must not count as later writes.
	whole := journalOf("kept", strings.Repeat(string(journalOf("inner")), 50))
	torn := [][]byte{
		append(journalOf("kept"), make([]byte, 100)...),
		slices.Concat(whole[:kept], make([]byte, sectorBytes-kept), whole[sectorBytes:]),
		slices.Concat(whole[:sectorBytes], make([]byte, sectorBytes), whole[2*sectorBytes:]),
	}
	for length := kept; length < len(whole); length += 7 {
		torn = append(torn, whole[:length])
	}
	for _, content := range torn {
		mem := NewMemory()
		writeFile(t, mem, testJournal, string(content))
		j, found := openJournal(t, mem)
		expect(t, "entries", found, entries("kept"))
		check(t, j.Append(entries("next")...))
		expect(t, "file", snapshot(t, mem, testJournal)[testJournal], string(journalOf("kept", "next")))
	}
}

func TestJournalRefusesDamage(t *testing.T) {
	whole := journalOf("first", "second", "last")
	zeroed := journalOf(strings.Repeat("x", 3*sectorBytes), "last")
	clear(zeroed[sectorBytes : 2*sectorBytes])
	damaged := [][]byte{nil, whole[:5], zeroed}
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		damaged = append(damaged, flipped)
	}
	for _, content := range damaged {
		mem := NewMemory()
		writeFile(t, mem, testJournal, string(content))
		_, _, err := openFolder(t, Options{FS: mem}).OpenJournal()
		expectError(t, err, testJournal)
		expect(t, "is ErrDamaged", errors.Is(err, ErrDamaged), true)
		expect(t, "file", snapshot(t, mem, testJournal)[testJournal], string(content))
	}
}
