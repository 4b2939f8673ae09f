package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestKeepsEverythingAcrossARestart(t *testing.T) {
	for name, opts := range map[string]Options{
		"disk":                      {Dir: filepath.Join(t.TempDir(), "new", "data") + "/"},
		"memory":                    {FS: NewMemory(), Dir: "/data"},
		"memory, the root":          {FS: NewMemory(), Dir: "."},
		"Pebble's memory":           {FS: vfs.NewMem(), Dir: "data"},
		"Pebble's memory, the root": {FS: vfs.NewMem(), Dir: "/"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, opts)
			s.write(t, 0, 10)
			check(t, s.journal.Append([]byte("vote")))
			changed := Identity{ClusterID: "joined", RaftID: 1<<63 + 1}
			check(t, s.SetIdentity(changed))
			s.stop(t)

			s = start(t, opts)
			id, _ := s.Identity()
			expect(t, "identity", id, changed)
			expect(t, "entries", s.entries, entries("vote"))
			expect(t, "values", s.count(t), 10)
		})
	}
}

func TestTellsHowTheLastRunEnded(t *testing.T) {
	for _, fsync := range []bool{false, true} {
		mem := vfs.NewCrashableMem()
		lastStop := func() Stop { return openFolder(t, Options{FS: cutPower(mem, 0, 0)}).LastStop() }

		s := start(t, Options{FS: mem, Fsync: fsync})
		expect(t, "new", s.LastStop(), Stop{})
		expect(t, "cut while running", lastStop(), Stop{Synced: fsync})
		s.stop(t)
		clean := Stop{Clean: true, Synced: fsync, BrokerEpoch: 7}
		expect(t, "stopped", lastStop(), clean)

		f := openFolder(t, Options{FS: mem, Fsync: !fsync})
		expect(t, "cut before Begin", lastStop(), clean)
		check(t, f.Begin())
		expect(t, "cut after Begin", lastStop(), Stop{Synced: !fsync})
		expect(t, "as the new run sees it", f.LastStop(), clean)
	}
}

func TestCleanMarkSyncsRecordsThatAreStillOpen(t *testing.T) {
	mem := vfs.NewCrashableMem()
	s := start(t, Options{FS: mem})
	s.write(t, 0, 10)
	check(t, s.MarkClean(1))
	expect(t, "values", start(t, Options{FS: cutPower(mem, 0, 0)}).count(t), 10)
}

func TestOpenChangesNothingInAUsedFolder(t *testing.T) {
	mem := NewMemory()
	start(t, Options{FS: mem}).stop(t)
	before := snapshot(t, mem, testDir)
	check(t, openFolder(t, Options{FS: mem}).Close())
	expect(t, "files", snapshot(t, mem, testDir), before)
}

func TestRefusalsChangeNothing(t *testing.T) {
	holding := func(path, content string) func(*testing.T, vfs.FS) {
		return func(t *testing.T, mem vfs.FS) { writeFile(t, mem, testDir+path, content) }
	}
	without := func(path string) func(*testing.T, vfs.FS) {
		return func(t *testing.T, mem vfs.FS) {
			start(t, Options{FS: mem}).stop(t)
			check(t, mem.RemoveAll(testDir+path))
		}
	}
	for name, tc := range map[string]struct {
		prepare func(*testing.T, vfs.FS)
		cause   string
	}{
		"a file":          {holding("", "the only copy"), "not a folder"},
		"other files":     {holding("/thesis.txt", "the only copy"), `other files, such as "thesis.txt"`},
		"Kafka's logs":    {holding("/meta.properties", "version=1"), "Apache Kafka's logs"},
		"newer format":    {holding("/kiesel.json", `{"format": 2, "node_id": "one"}`), "upgrade Kiesel"},
		"no format":       {holding("/kiesel.json", `{}`), "kiesel.json is damaged"},
		"broken identity": {holding("/kiesel.json", `{"form`), "kiesel.json is damaged"},
		"lost identity":   {without("/kiesel.json"), "kiesel.json is damaged"},
		"lost journal":    {without("/raft"), "journal is damaged"},
		"lost records":    {without("/records"), "records is damaged"},
		"locked":          {func(t *testing.T, mem vfs.FS) { start(t, Options{FS: mem}) }, "locked by another broker"},
	} {
		t.Run(name, func(t *testing.T) {
			mem := NewMemory()
			tc.prepare(t, mem)
			before := snapshot(t, mem, "/")
			_, err := Open(Options{FS: mem, Dir: testDir})
			expectError(t, err, testDir, tc.cause, "--data-dir")
			expect(t, "files", snapshot(t, mem, "/"), before)
		})
	}
}

func TestRefusesAnEmptiedRecordsFolder(t *testing.T) {
	mem := NewMemory()
	start(t, Options{FS: mem}).stop(t)
	check(t, mem.RemoveAll(testDir+"/records"))
	check(t, mem.MkdirAll(testDir+"/records", dirMode))
	_, err := openFolder(t, Options{FS: mem}).OpenRecords()
	expectError(t, err, "records is damaged", "missing")
}

func TestRefusesAnUnwritableFolder(t *testing.T) {
	for _, kind := range []errorfs.OpKind{errorfs.OpMkdirAll, errorfs.OpLock, errorfs.OpCreate} {
		faulty := newFaultyFS(NewMemory())
		faulty.fail(&fs.PathError{Op: "open", Path: testDir, Err: fs.ErrPermission}, kind)
		_, err := Open(Options{FS: faulty, Dir: testDir})
		expectError(t, err, "cannot write", testDir, "permissions")

		faulty.heal()
		start(t, Options{FS: faulty})
	}
}

func TestRefusesALockedFolderUnderAnyName(t *testing.T) {
	parent := t.TempDir()
	t.Chdir(parent)
	owner := openFolder(t, Options{Dir: "data"})
	check(t, os.Symlink("data", "alias"))
	for _, dir := range []string{"data", "./data/", "alias", filepath.Join(parent, "data")} {
		_, err := Open(Options{Dir: dir})
		expectError(t, err, dir, "locked", "stop")
	}
	check(t, owner.Close())
	openFolder(t, Options{Dir: "alias"})
}

func TestAcceptsWhatSystemsLeaveInAnEmptyFolder(t *testing.T) {
	mem := NewMemory()
	writeFile(t, mem, testDir+"/.DS_Store", "")
	check(t, mem.MkdirAll(testDir+"/lost+found", dirMode))
	start(t, Options{FS: mem})
}

// crashesDuring returns the disk after a power cut before each change that run makes.
func crashesDuring(mem *vfs.MemFS, run func(vfs.FS)) []*vfs.MemFS {
	var mu sync.Mutex
	var disks []*vfs.MemFS
	faulty := newFaultyFS(mem)
	faulty.before(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			for _, percent := range []int{0, 50, 100} {
				disks = append(disks, cutPower(mem, percent, len(disks)))
			}
		}
		return nil
	})
	run(faulty)
	faulty.heal()
	mu.Lock()
	defer mu.Unlock()
	return disks
}

func TestFirstStartSurvivesACrashAtEveryStep(t *testing.T) {
	for _, disk := range crashesDuring(vfs.NewCrashableMem(), func(fsys vfs.FS) { start(t, Options{FS: fsys}).stop(t) }) {
		s := start(t, Options{FS: disk})
		id, _ := s.Identity()
		expect(t, "identity", id, testIdentity())
		s.stop(t)
	}
}

func TestFirstFailureWins(t *testing.T) {
	f := openFolder(t, Options{FS: NewMemory()})
	check(t, f.Err())
	first := errors.New("first")
	f.Fail(first)
	f.Fail(errors.New("second"))
	<-f.Failed()
	for _, err := range []error{f.Err(), f.Begin(), f.SetIdentity(testIdentity()), f.MarkClean(1)} {
		if !errors.Is(err, first) {
			t.Errorf("error = %v, want the first failure", err)
		}
	}
}

func BenchmarkStartInMemory(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		start(b, Options{FS: NewMemory()}).stop(b)
	}
}
