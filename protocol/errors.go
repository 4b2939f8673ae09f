// Package protocol holds what Kafka's wire format needs beyond kmsg: frames,
// headers, record batches and the errors that travel as codes.
package protocol

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// A message may quote a client's input, and old replies hold only 32,767 bytes.
const maxMessageBytes = 2048

type codedError struct {
	code    *kerr.Error
	message string
}

func (e *codedError) Error() string { return e.message }
func (e *codedError) Unwrap() error { return e.code }

// Errorf returns an error that a reply reports as code, with a message for the client.
func Errorf(code *kerr.Error, format string, args ...any) error {
	return &codedError{code, fmt.Sprintf(format, args...)}
}

// ErrorCode returns the Kafka code for err: 0 for nil, and UNKNOWN_SERVER_ERROR
// for an error that wraps none.
func ErrorCode(err error) int16 {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return code.Code
	}
	return kerr.UnknownServerError.Code
}

// ErrorMessage returns the text of err as a reply carries it, or nil for nil.
func ErrorMessage(err error) *string {
	if err == nil {
		return nil
	}
	message := err.Error()
	if code, ok := err.(*kerr.Error); ok { //nolint:errorlint // A wrapped code has a better text.
		message = code.Description
	}
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "..."
	}
	return &message
}
