package protocol

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func framed(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("client")).AppendRequest(nil, request, 42)
}

func parseFrame(frame []byte) (Header, kmsg.Request, error) {
	header, rest, err := ParseHeader(frame)
	if err != nil {
		return header, nil, err
	}
	request, err := ParseRequest(header, rest)
	return header, request, err
}

func produceOf(version int16, partitions int, records []byte) *kmsg.ProduceRequest {
	topic := kmsg.ProduceRequestTopic{Topic: "t", Partitions: make([]kmsg.ProduceRequestTopicPartition, partitions)}
	topic.Partitions[0].Records = records
	return &kmsg.ProduceRequest{Version: version, TransactionID: new("id"), Acks: -1, Topics: []kmsg.ProduceRequestTopic{topic}}
}

func TestFramesAreReadOneAfterAnother(t *testing.T) {
	frames := [][]byte{framed(produceOf(9, 1, make([]byte, 2*trustedFrameBytes+1))), framed(produceOf(3, 2, nil))}
	r := bufio.NewReader(iotest.HalfReader(bytes.NewReader(bytes.Join(frames, nil))))
	for _, want := range frames {
		size, key, err := NextFrame(r, 100<<20)
		check(t, err)
		expect(t, "key", key, kmsg.Produce)
		got, err := ReadFrame(r, size, make([]byte, 64))
		check(t, err)
		expect(t, "frame is as sent", bytes.Equal(got, want[4:]), true)
	}
	_, _, err := NextFrame(r, 100<<20)
	expectError(t, err, io.EOF)
}

func TestFrameThatNeverArrivesIsAnError(t *testing.T) {
	_, err := ReadFrame(strings.NewReader("abc"), 100<<20, nil)
	expectError(t, err, io.ErrUnexpectedEOF)
}

func TestBadFramesAreExplained(t *testing.T) {
	for start, want := range map[string]string{
		"GET / HTTP/1.1":           "HTTP",
		"\x16\x03\x01\x02\x00":     "TLS",
		"\x7f\x00\x00\x00":         "socket.request.max.bytes",
		"\xff\xff\xff\xff":         "cannot hold",
		"\x00\x00\x00\x09":         "cannot hold",
		"\x01\x00\x00\x01\x00\x03": "other than Produce",
	} {
		_, _, err := NextFrame(bufio.NewReader(strings.NewReader(start)), 100<<20)
		if !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want a malformed request and %q", start, err, want)
		}
	}
}

func TestProduceParsesWholeOrNotAtAll(t *testing.T) {
	for version := range new(kmsg.ProduceRequest).MaxVersion() + 1 {
		frame := framed(produceOf(version, 2, []byte("records")))
		header, request, err := parseFrame(frame[4:])
		check(t, err)
		expect(t, "header", header, Header{kmsg.Produce, version, 42, "client"})
		expect(t, "request", framed(request), frame)
		for end := 4; end < len(frame); end++ {
			_, _, err := parseFrame(frame[4:end])
			expectError(t, err, ErrMalformed)
		}
	}
}

func TestUnknownKeyIsMalformed(t *testing.T) {
	_, err := ParseRequest(Header{Key: 30000}, nil)
	expectError(t, err, ErrMalformed)
}

func TestProduceElementsAreCapped(t *testing.T) {
	for _, version := range []int16{2, 8, 9, 13} {
		// The topic is one of the elements.
		for partitions, want := range map[int]error{maxProduceElements - 1: nil, maxProduceElements: ErrMalformed} {
			_, _, err := parseFrame(framed(produceOf(version, partitions, []byte("records")))[4:])
			expectError(t, err, want)
		}
	}
}
