package kieseltest

import (
	"sync"
	"testing"

	"github.com/rs/zerolog"
)

const keptLogLines = 1000

// logOnFailure returns a logger whose last lines are printed if the test fails.
func logOnFailure(t testing.TB) zerolog.Logger {
	var tail logTail
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		console := zerolog.ConsoleWriter{Out: t.Output(), NoColor: true, TimeFormat: "15:04:05"}
		for _, line := range tail.lines {
			_, _ = console.Write([]byte(line))
		}
	})
	return zerolog.New(&tail).Level(zerolog.InfoLevel).With().Timestamp().Logger()
}

type logTail struct {
	mu    sync.Mutex
	lines []string
}

func (l *logTail) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines[max(0, len(l.lines)+1-keptLogLines):], string(line))
	return len(line), nil
}
