package main

import (
	"fmt"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
)

// newLogger logs to standard error: for people on a terminal, and as JSON otherwise.
func newLogger(level string) (zerolog.Logger, error) {
	least, err := zerolog.ParseLevel(level)
	if err != nil || least > zerolog.ErrorLevel {
		return zerolog.Nop(), fmt.Errorf("--log-level cannot be %q; choose debug, info, warn or error", level)
	}
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	logger := zerolog.New(os.Stderr).Level(least).With().Timestamp().Logger()
	if !isatty.IsTerminal(os.Stderr.Fd()) {
		return logger, nil
	}
	return logger.Output(zerolog.NewConsoleWriter(func(w *zerolog.ConsoleWriter) {
		w.Out, w.TimeFormat = os.Stderr, time.TimeOnly
		// The writer quotes fields that need it, but not the message.
		w.FormatMessage = func(message any) string { return oneLine(fmt.Sprint(message)) }
	})), nil
}
