package memfs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"
)

func TestClonesKeepTheirOwnContent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		systems, models := []*FS{New()}, [][]byte{nil}
		noise := rand.NewChaCha8([32]byte{})
		pick := func(t *rapid.T) int { return rapid.IntRange(0, len(systems)-1).Draw(t, "system") }
		size := rapid.OneOf(rapid.IntRange(0, 3*chunkBytes), rapid.SampledFrom([]int{chunkBytes - 1, chunkBytes}))
		open := func(t *rapid.T, i int) vfs.File {
			f, err := systems[i].OpenReadWrite("file", vfs.WriteCategoryUnspecified)
			if err != nil {
				t.Fatal(err)
			}
			return f
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				i, offset, p := pick(t), size.Draw(t, "offset"), make([]byte, 1+size.Draw(t, "length"))
				_, _ = noise.Read(p)
				if _, err := open(t, i).WriteAt(p, int64(offset)); err != nil {
					t.Fatal(err)
				}
				models[i] = append(models[i], make([]byte, max(0, offset+len(p)-len(models[i])))...)
				copy(models[i][offset:], p)
			},
			"clone": func(t *rapid.T) {
				i := pick(t)
				systems, models = append(systems, systems[i].Clone()), append(models, slices.Clone(models[i]))
			},
			"read": func(t *rapid.T) {
				i := pick(t)
				if got, err := io.ReadAll(open(t, i)); err != nil || !bytes.Equal(got, models[i]) {
					t.Fatalf("read %d bytes and %v, which differ from the %d written", len(got), err, len(models[i]))
				}
			},
		})
	})
}

func TestNames(t *testing.T) {
	m := New()
	create := func(name string) error {
		_, err := m.Create(name, vfs.WriteCategoryUnspecified)
		return err
	}
	for _, step := range []struct {
		name      string
		got, want error
	}{
		{"create without a folder", create("a/b/one"), fs.ErrNotExist},
		{"make folders", m.MkdirAll("/a/b/", 0o755), nil},
		{"create", create("./a/b/one"), nil},
		{"create over a folder", create("a/b"), syscall.EISDIR},
		{"make a folder in a file", m.MkdirAll("a/b/one/c", 0o755), syscall.ENOTDIR},
		{"link", m.Link("a/b/one", "a/two"), nil},
		{"link over a file", m.Link("a/b/one", "a/two"), fs.ErrExist},
		{"rename", m.Rename("a/two", "a/three"), nil},
		{"rename into itself", m.Rename("a", "a/b/a"), fs.ErrInvalid},
		{"remove the old name", m.Remove("a/two"), fs.ErrNotExist},
		{"remove a full folder", m.Remove("a/b"), syscall.ENOTEMPTY},
		{"remove a tree", m.RemoveAll("a/b"), nil},
		{"remove no tree", m.RemoveAll("a/b/c"), nil},
	} {
		if !errors.Is(step.got, step.want) {
			t.Errorf("%s: %v, want %v", step.name, step.got, step.want)
		}
	}
	if names, err := m.List("a"); err != nil || !slices.Equal(names, []string{"three"}) {
		t.Errorf("List = %v, %v, want three", names, err)
	}
}

func TestFileAndCloneCostLittleMoreThanTheContent(t *testing.T) {
	const size = 16 << 20
	m, block := New(), make([]byte, 4096)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	f, err := m.Create("file", vfs.WriteCategoryUnspecified)
	for i := 0; err == nil && i < size/len(block); i++ {
		_, err = f.Write(block)
	}
	if err != nil {
		t.Fatal(err)
	}
	m.Clone()

	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size+size/20 {
		t.Errorf("allocated %d bytes for a file of %d", allocated, size)
	}
}
