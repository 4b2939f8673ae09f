package disk

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testDir     = "var/data"
	testJournal = testDir + "/raft/journal"
)

func testIdentity() Identity { return Identity{ClusterID: "cluster", NodeID: 1, RaftID: 1<<64 - 1} }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// expectError checks for an error of one line that holds all the words.
func expectError(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil || strings.Contains(err.Error(), "\n") {
		t.Fatalf("error = %v, want one line with %q", err, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("error %q lacks %q", err, word)
		}
	}
}

func openFolder(t testing.TB, opts Options) *Folder {
	t.Helper()
	if opts.Dir == "" {
		opts.Dir = testDir
	}
	f, err := Open(opts)
	check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

// store is a folder with all of its parts open, as a running broker has it.
type store struct {
	*Folder
	journal *Journal
	entries [][]byte
	records *Records
}

func start(t testing.TB, opts Options) store {
	t.Helper()
	s := store{Folder: openFolder(t, opts)}
	if _, ok := s.Identity(); !ok {
		check(t, s.SetIdentity(testIdentity()))
	}
	check(t, s.Begin())
	var err error
	s.journal, s.entries, err = s.OpenJournal()
	check(t, err)
	s.records, err = s.OpenRecords()
	check(t, err)
	return s
}

func (s store) stop(t testing.TB) {
	t.Helper()
	check(t, s.records.Close())
	check(t, s.MarkClean(7))
	check(t, s.Close())
}

func key(i int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(i)) }

// value is large enough for a blob file, and often lies across a page of the WAL.
func value(i int) []byte { return bytes.Repeat(key(^i), 500) }

// write commits the values from one number up to another, one by one.
func (s store) write(t testing.TB, from, to int) {
	t.Helper()
	for i := from; i < to; i++ {
		check(t, s.records.Set(key(i), value(i), pebble.Sync))
	}
}

// count returns the number of values, which must run from 0 with no hole.
func (s store) count(t testing.TB) (n int) {
	t.Helper()
	iter, err := s.records.NewIter(nil)
	check(t, err)
	defer iter.Close()
	for iter.First(); iter.Valid(); iter.Next() {
		if !bytes.Equal(iter.Key(), key(n)) || !bytes.Equal(iter.Value(), value(n)) {
			t.Fatalf("value %d is missing or changed; the key in its place is %x", n, iter.Key())
		}
		n++
	}
	check(t, iter.Error())
	return n
}

// cutPower returns what is synced, and that share of the rest.
func cutPower(mem *vfs.MemFS, percent, seed int) *vfs.MemFS {
	return mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: rand.New(rand.NewPCG(uint64(seed), 0))})
}

// faultyFS is a filesystem whose operations a test can watch or fail.
type faultyFS struct {
	vfs.FS
	hook atomic.Pointer[func(errorfs.Op) error]
}

func newFaultyFS(inner vfs.FS) *faultyFS {
	f := &faultyFS{}
	f.heal()
	f.FS = errorfs.Wrap(inner, errorfs.InjectorFunc(func(op errorfs.Op) error { return (*f.hook.Load())(op) }))
	return f
}

func (f *faultyFS) before(hook func(errorfs.Op) error) { f.hook.Store(&hook) }

func (f *faultyFS) heal() { f.fail(nil) }

func (f *faultyFS) fail(err error, kinds ...errorfs.OpKind) {
	f.before(func(op errorfs.Op) error {
		if slices.Contains(kinds, op.Kind) {
			return err
		}
		return nil
	})
}

// snapshot returns the content of everything below dir, by path.
func snapshot(t testing.TB, fsys vfs.FS, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		info, err := fsys.Stat(path)
		check(t, err)
		if !info.IsDir() {
			content, err := readFile(fsys, path)
			check(t, err)
			files[path] = string(content)
			continue
		}
		files[path+"/"] = ""
		names, err := fsys.List(path)
		check(t, err)
		for _, name := range names {
			queue = append(queue, fsys.PathJoin(path, name))
		}
	}
	return files
}

func writeFile(t testing.TB, fsys vfs.FS, path, content string) {
	t.Helper()
	check(t, fsys.MkdirAll(fsys.PathDir(path), dirMode))
	check(t, replaceFile(fsys, path, []byte(content)))
}

// flipBit changes the file in place, so that those who have it open see the damage too.
func flipBit(t testing.TB, fsys vfs.FS, path string, offset int) {
	t.Helper()
	content, err := readFile(fsys, path)
	check(t, err)
	file, err := fsys.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	check(t, err)
	_, err = file.WriteAt([]byte{content[offset] ^ 4}, int64(offset))
	check(t, err)
	check(t, file.Close())
}

// newestFile returns the path of the database's last file with that suffix.
func newestFile(t testing.TB, fsys vfs.FS, suffix string) string {
	t.Helper()
	dir := fsys.PathJoin(testDir, recordsDir)
	names, err := fsys.List(dir)
	check(t, err)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, suffix) })
	return fsys.PathJoin(dir, slices.Max(names))
}
