package disk

import (
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// markerFS syncs a folder before Pebble puts a marker in it. Pebble creates a manifest
// and the marker that names it with no such sync between them, so a power cut could
// keep the marker alone, and the database would not open.
type markerFS struct{ vfs.FS }

func (m markerFS) Unwrap() vfs.FS { return m.FS }

func (m markerFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(m.PathBase(name), "marker.manifest.") {
		if err := syncDir(m.FS, m.PathDir(name)); err != nil {
			return nil, err
		}
	}
	return m.FS.Create(name, category)
}
