package protocol

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topics, partitions and tags in one Produce. Each costs far more memory decoded
// than on the wire, and the frame may be very large.
const maxProduceElements = 1 << 18

// Header is the part of a request that is the same for every key and version.
type Header struct {
	Key           kmsg.Key
	Version       int16
	CorrelationID int32
	ClientID      string
}

// ParseHeader splits a frame into its header and the rest, for [ParseRequest].
func ParseHeader(frame []byte) (Header, []byte, error) {
	r := kbin.Reader{Src: frame}
	header := Header{Key: kmsg.Key(r.Int16()), Version: r.Int16(), CorrelationID: r.Int32()}
	if id := r.NullableString(); id != nil {
		header.ClientID = *id
	}
	if !r.Ok() {
		return Header{}, nil, malformed("the request header is cut short")
	}
	return header, r.Src, nil
}

// ParseRequest decodes what follows the header. Byte fields of the request point into rest.
func ParseRequest(header Header, rest []byte) (kmsg.Request, error) {
	request := header.Key.Request()
	if request == nil {
		return nil, malformed("unknown API key %d", header.Key)
	}
	request.SetVersion(header.Version)
	body := elementCounter{Reader: kbin.Reader{Src: rest}, flexible: request.IsFlexible()}
	body.skipTags()
	if !body.Ok() || body.overLimit() {
		return nil, malformed("the tags of the request header are cut short")
	}
	rest = body.Src
	if header.Key == kmsg.Produce {
		if body.skipProduce(header.Version); body.overLimit() {
			return nil, malformed("a Produce holds more than %d topics and partitions", maxProduceElements)
		}
	}
	if err := request.ReadFrom(rest); err != nil {
		return nil, malformed("%s v%d does not parse: %v", header.Key.Name(), header.Version, err)
	}
	return request, nil
}

// elementCounter walks a request without allocating, and sums its array lengths.
type elementCounter struct {
	kbin.Reader
	flexible bool
	elements int
}

func (c *elementCounter) overLimit() bool { return c.elements > maxProduceElements }

func (c *elementCounter) skipProduce(version int16) {
	if version >= 3 {
		c.skipString()
	}
	c.Span(2 + 4) // acks and timeout
	for range c.arrayLen() {
		if version >= 13 {
			c.Span(16)
		} else {
			c.skipString()
		}
		for range c.arrayLen() {
			c.Int32()
			if c.flexible {
				c.CompactNullableBytes()
			} else {
				c.NullableBytes()
			}
			c.skipTags()
		}
		c.skipTags()
	}
	c.skipTags()
}

func (c *elementCounter) arrayLen() int {
	if c.flexible {
		return c.count(int(c.CompactArrayLen()))
	}
	return c.count(int(c.ArrayLen()))
}

func (c *elementCounter) count(n int) int {
	if c.elements += max(n, 0); c.overLimit() {
		return 0
	}
	return n
}

func (c *elementCounter) skipString() {
	if c.flexible {
		c.CompactNullableBytes()
	} else {
		c.Span(max(int(c.Int16()), 0))
	}
}

func (c *elementCounter) skipTags() {
	if !c.flexible {
		return
	}
	for range c.count(int(c.Uvarint())) {
		c.Uvarint()
		c.Span(int(c.Uvarint()))
	}
}
