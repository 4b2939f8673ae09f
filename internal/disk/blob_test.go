package disk

import (
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestDamagedFileFailsTheFolderAndNotTheProcess(t *testing.T) {
	flip := func(offset int) func(*testing.T, vfs.FS, string) {
		return func(t *testing.T, mem vfs.FS, path string) {
			size := len(snapshot(t, mem, path)[path])
			flipBit(t, mem, path, (size+offset)%size)
		}
	}
	uses := map[string]func(*testing.T, store){
		"read": func(t *testing.T, s store) {
			if _, _, err := s.records.Get(key(0)); err == nil {
				t.Fatal("read a damaged value")
			}
		},
		"rewrite": func(t *testing.T, s store) {
			check(t, s.records.DeleteRange(key(1), key(50), pebble.Sync))
			_ = s.records.Compact(t.Context(), key(0), key(50), false) // It may end before the rewrite does.
		},
	}
	for name, tc := range map[string]struct {
		suffix string
		damage func(*testing.T, vfs.FS, string)
	}{
		"value":        {".blob", flip(100)},
		"blob index":   {".blob", flip(-50)},
		"blob footer":  {".blob", flip(-3)},
		"missing blob": {".blob", func(t *testing.T, mem vfs.FS, path string) { check(t, mem.Remove(path)) }},
		"key":          {".sst", flip(20)},
	} {
		for useName, use := range uses {
			t.Run(name+", "+useName, func(t *testing.T) {
				mem := NewMemory()
				s := start(t, Options{FS: mem})
				s.write(t, 0, 50)
				check(t, s.records.Flush())
				s.stop(t)

				s = start(t, Options{FS: mem})
				path := newestFile(t, mem, tc.suffix)
				tc.damage(t, mem, path)
				use(t, s)
				<-s.Failed()
				expectError(t, s.Err(), path+" is damaged")
			})
		}
	}
}
