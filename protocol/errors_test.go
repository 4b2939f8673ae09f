package protocol

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestErrorsBecomeCodesAndMessages(t *testing.T) {
	for _, c := range []struct {
		err     error
		code    int16
		message *string
	}{
		{nil, 0, nil},
		{io.EOF, -1, new("EOF")},
		{kerr.CorruptMessage, 2, &kerr.CorruptMessage.Description},
		{fmt.Errorf("outer: %w", Errorf(kerr.CorruptMessage, "inner")), 2, new("outer: inner")},
		{Errorf(kerr.CorruptMessage, "%s", strings.Repeat("€", 20_000)), 2, new(strings.Repeat("€", maxMessageBytes/3) + "...")},
	} {
		expect(t, "code", ErrorCode(c.err), c.code)
		expect(t, "message", ErrorMessage(c.err), c.message)
	}
}
