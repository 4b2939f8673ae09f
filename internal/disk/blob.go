package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/blob"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const blobSuffix = ".blob"

// blobFS finds damage in a blob file before Pebble does. Pebble v2.1.7 panics over a
// missing file or a bad footer, even on goroutines of its own, and does not tell its
// EventListener of a bad block. Here each fails the folder and names the file.
type blobFS struct {
	vfs.FS
	folder    *Folder
	rewriting atomic.Pointer[string] // the path of the file that Pebble last began to rewrite
}

func (b *blobFS) Unwrap() vfs.FS { return b.FS }

func (b *blobFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := b.FS.Open(name, opts...)
	switch {
	case !strings.HasSuffix(name, blobSuffix):
		return file, err
	case errors.Is(err, fs.ErrNotExist):
		return nil, b.damaged(name, errMissing)
	case err != nil:
		return nil, err
	}

	_, size, err := readFooter(file)
	if err != nil {
		file.Close()
		if pebble.IsCorruptionError(err) {
			err = b.damaged(name, errors.New("bad footer"))
		}
		return nil, err
	}
	return blobFile{File: file, fs: b, path: name, size: size}, nil
}

// readFooter returns a reader that holds nothing but the file, and the file's size.
func readFooter(file vfs.File) (*blob.FileReader, int64, error) {
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return nil, 0, err
	}
	reader, err := blob.NewFileReader(context.Background(), readable, blob.FileReaderOptions{})
	return reader, readable.Size(), err
}

// checkBlock verifies a block against the checksum in its trailer.
func (b *blobFS) checkBlock(path string, offset int64, content []byte) error {
	handle := block.Handle{Offset: uint64(offset), Length: uint64(len(content) - block.TrailerLen)}
	if block.ValidateChecksum(block.ChecksumTypeCRC32c, content, handle) != nil {
		return b.damaged(path, fmt.Errorf("bad checksum at byte %d", offset))
	}
	return nil
}

func (b *blobFS) damaged(path string, cause error) error {
	b.folder.Fail(b.folder.damaged(path, cause))
	return b.failure()
}

// failure returns the folder's failure as bare text, which Pebble cannot take for corruption.
func (b *blobFS) failure() error { return errors.New(b.folder.Err().Error()) }

type blobFile struct {
	vfs.File
	fs   *blobFS
	path string
	size int64
}

// ReadAt relies on Pebble reading either the footer, or one block with its trailer.
func (f blobFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if isFooter := offset+int64(n) == f.size; err != nil || isFooter {
		return n, err
	}
	return n, f.fs.checkBlock(f.path, offset, p)
}
