package log

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/disk"
)

func TestDamagedBatchIsNeverReturned(t *testing.T) {
	for name, use := range map[string]func(*Partition) error{
		"read":   func(p *Partition) error { _, err := p.Read(0, 1, 0, true); return err },
		"search": func(p *Partition) error { _, _, err := p.FindTime(0, 1); return err },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, disk.Options{})
			r.produce(0, batchOf(8<<10))
			r.must(r.db.Flush())
			r.close()
			r.damageBlobs()

			r.must(r.open())
			r.wantBounds(0, 0, 1) // Loading reads no records.
			wantError(t, use(r.log(0)), kerr.KafkaStorageError)
			wantError(t, r.folder.Err(), disk.ErrDamaged)
		})
	}
}

func (r *rig) damageBlobs() {
	names, err := r.opts.FS.List(recordsDir)
	r.must(err)
	for _, name := range names {
		if strings.HasSuffix(name, ".blob") {
			file, err := r.opts.FS.OpenReadWrite(r.opts.FS.PathJoin(recordsDir, name), vfs.WriteCategoryUnspecified)
			r.must(err)
			_, err = file.WriteAt([]byte("rot"), 1000)
			r.must(err)
			r.must(file.Close())
		}
	}
}
