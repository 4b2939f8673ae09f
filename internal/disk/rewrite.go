package disk

import (
	"bufio"
	"context"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble v2.1.7 panics if a read fails while it rewrites a blob file, but it gives up
// cleanly if it cannot create the new one. So the old file is checked at that moment.

// rewriteCategory is how Pebble labels the output of a rewrite.
const rewriteCategory vfs.DiskWriteCategory = "pebble-blob-file-rewrite"

// beginRewrite only notes the file, since Pebble holds its lock. One rewrite runs at a time.
func (b *blobFS) beginRewrite(info pebble.BlobFileRewriteInfo) {
	b.rewriting.Store(new(b.folder.path(recordsDir, info.Input.DiskFileNum.String()+blobSuffix)))
}

func (b *blobFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == rewriteCategory {
		if err := b.checkBlocks(*b.rewriting.Load()); err != nil {
			b.folder.Fail(b.folder.unreadable(oneLine{err}))
		}
		if b.folder.Err() != nil {
			return nil, b.failure()
		}
	}
	return b.FS.Create(name, category)
}

// checkBlocks reads a whole blob file and verifies its checksums.
func (b *blobFS) checkBlocks(path string) error {
	file, err := b.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	offsets, err := blockOffsets(file)
	if err != nil {
		return err
	}

	// The blocks lie back to back from the start of the file.
	reader := bufio.NewReaderSize(file, 256<<10)
	var content []byte
	for i := 1; i < len(offsets); i++ {
		length := int(offsets[i] - offsets[i-1])
		content = slices.Grow(content[:0], length)[:length]
		if _, err := io.ReadFull(reader, content); err != nil {
			return err
		}
		if err := b.checkBlock(path, offsets[i-1], content); err != nil {
			return err
		}
	}
	return nil
}

// blockOffsets returns where each block of values starts, and where the last one ends.
func blockOffsets(file vfs.File) ([]int64, error) {
	reader, _, err := readFooter(file)
	if err != nil {
		return nil, err
	}
	index, err := reader.ReadIndexBlock(context.Background(), block.NoReadEnv, nil)
	if err != nil {
		return nil, err
	}
	defer index.Release()

	// The layout of the index, whose decoder Pebble does not export.
	const headerBytes, offsetsColumn = 4, 1
	var decoder colblk.BlockDecoder
	decoder.Init(index.BlockData(), headerBytes)
	offsets := make([]int64, decoder.Rows()+1)
	column := colblk.DecodeColumn(&decoder, offsetsColumn, len(offsets), colblk.DataTypeUint, colblk.DecodeUnsafeUints)
	for i := range offsets {
		offsets[i] = int64(column.At(i))
	}
	return offsets, nil
}
