package memfs

import "slices"

const chunkBytes = 32 << 10

// content is the bytes of a file. Every chunk but the last is full.
type content struct {
	chunks []chunk
	size   int64
}

type chunk struct {
	data   []byte
	shared bool // with a clone, so it is copied before a change
}

func (c *content) share() content {
	for i := range c.chunks {
		c.chunks[i].shared = true
	}
	return content{chunks: slices.Clone(c.chunks), size: c.size}
}

func (c *content) readAt(p []byte, offset int64) (n int) {
	for n < len(p) && offset < c.size {
		copied := copy(p[n:], c.chunks[offset/chunkBytes].data[offset%chunkBytes:])
		n += copied
		offset += int64(copied)
	}
	return n
}

func (c *content) writeAt(p []byte, offset int64) {
	if len(p) > 0 && offset > c.size {
		c.writeAt(make([]byte, offset-c.size), c.size)
	}
	for len(p) > 0 {
		data := c.own(int(offset / chunkBytes))
		start := int(offset % chunkBytes)
		n := min(len(p), chunkBytes-start)
		overwritten := copy((*data)[start:], p[:n])
		*data = append(*data, p[overwritten:n]...)
		p, offset = p[n:], offset+int64(n)
		c.size = max(c.size, offset)
	}
}

// own returns the data of chunk i for writing. It may be the one after the last.
func (c *content) own(i int) *[]byte {
	if i == len(c.chunks) {
		// The first chunk grows as it fills, since most files are small.
		c.chunks = append(c.chunks, chunk{data: make([]byte, 0, min(i, 1)*chunkBytes)})
	}
	if c.chunks[i].shared {
		c.chunks[i] = chunk{data: slices.Clone(c.chunks[i].data)}
	}
	return &c.chunks[i].data
}
