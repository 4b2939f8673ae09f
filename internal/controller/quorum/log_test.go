package quorum

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

type memoryJournal struct {
	entries [][]byte
	err     error
}

func (j *memoryJournal) Append(entries ...[]byte) error {
	j.entries = slices.Concat(j.entries, entries)
	return j.err
}

func (j *memoryJournal) Replace(entries ...[]byte) error {
	j.entries = entries
	return j.err
}

// words is a machine that keeps the words of its entries.
type words []string

func (w *words) Apply(_ uint64, data []byte) error {
	*w = append(*w, strings.Fields(string(data))...)
	return nil
}

func (w *words) Restore(_ uint64, snapshot []byte) error {
	*w = strings.Fields(string(snapshot))
	return nil
}

func (w *words) Snapshot() []byte { return []byte(strings.Join(*w, " ")) }

type node struct {
	*Log
	journal memoryJournal
	state   words
}

func founded(t *testing.T, voters ...uint64) [][]byte {
	stored, err := Found(new(memoryJournal), voters, []byte("first"))
	check(t, err)
	return stored
}

func open(t *testing.T, stored [][]byte) *node {
	t.Helper()
	n := &node{journal: memoryJournal{entries: stored}}
	var err error
	n.Log, err = Open(Options{ID: 1, Journal: &n.journal, Stored: stored, Machine: &n.state, Logger: zerolog.Nop()})
	check(t, err)
	expect(t, "leading before its entries are applied", n.Leading(), false)
	check(t, n.Advance())
	return n
}

func (n *node) commit(t *testing.T, data string) {
	t.Helper()
	check(t, n.Propose([]byte(data)))
	check(t, n.Advance())
}

func TestOnlyALoneVoterLeadsAtOnce(t *testing.T) {
	expect(t, "alone", open(t, founded(t, 1)).Leading(), true)
	expect(t, "one of three", open(t, founded(t, 1, 2, 3)).Leading(), false)
}

func TestJournalReopensAtAnyPrefix(t *testing.T) {
	first := founded(t, 1)
	n := open(t, first)
	var syncedAt []int // the journal's length when each word was acknowledged
	for i := range 8 {
		if i%3 == 2 {
			n = open(t, n.journal.entries)
		}
		n.commit(t, strconv.Itoa(i))
		syncedAt = append(syncedAt, len(n.journal.entries))
	}
	for end := len(first); end <= len(n.journal.entries); end++ {
		torn := open(t, n.journal.entries[:end])
		kept := len(torn.state)
		if acknowledged, _ := slices.BinarySearch(syncedAt, end+1); kept < 1+acknowledged {
			t.Fatalf("%d journal entries hold %v, but %d words were acknowledged", end, torn.state, acknowledged)
		}
		torn.commit(t, "next")
		expect(t, "state", open(t, torn.journal.entries).state, append(n.state[:kept:kept], "next"))
	}
}

func TestSnapshotsBoundTheJournal(t *testing.T) {
	const entryBytes = 20 << 10
	n, want := open(t, founded(t, 1)), words{"first"}
	for i := range 60 {
		want = append(want, strconv.Itoa(i))
		n.commit(t, strconv.Itoa(i)+strings.Repeat(" ", entryBytes))
		if size := len(slices.Concat(n.journal.entries...)); size > minRewriteBytes+entryBytes {
			t.Fatalf("the journal has grown to %d bytes", size)
		}
		reopened := open(t, n.journal.entries)
		expect(t, "state", reopened.state, want)
		if i%7 == 0 {
			n = reopened
		}
	}
}

func TestEntryThatCannotBeStoredIsNotApplied(t *testing.T) {
	n := open(t, founded(t, 1))
	n.journal.err = io.ErrShortWrite
	check(t, n.Propose([]byte("lost")))
	expectError(t, n.Advance(), io.ErrShortWrite)
	expect(t, "state", n.state, words{"first"})
}

func TestUnreadableJournalIsRefused(t *testing.T) {
	for _, entry := range []string{"", "Xnew", "E\xff"} {
		_, err := Open(Options{ID: 1, Stored: append(founded(t, 1), []byte(entry))})
		if err == nil || !strings.Contains(err.Error(), "entry 2 of the metadata journal") {
			t.Errorf("%q: got %v, want an error that names the entry", entry, err)
		}
	}
}
