package harness

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"time"
)

// Output collects one stream of a process.
type Output struct {
	process *Process

	mu      sync.Mutex
	text    bytes.Buffer
	changed chan struct{} // Closed and replaced by every write.
}

func newOutput(p *Process) *Output {
	return &Output{process: p, changed: make(chan struct{})}
}

// Write implements io.Writer.
func (o *Output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.changed)
	o.changed = make(chan struct{})
	return o.text.Write(b)
}

// String returns everything written so far.
func (o *Output) String() string {
	text, _ := o.snapshot()
	return text
}

// Lines returns the lines written so far, an unfinished last one included.
func (o *Output) Lines() []string { return splitLines(o.String()) }

// Await waits until the finished lines satisfy done, and fails the test if the
// process exits first. The failure names what was awaited.
func (o *Output) Await(what string, done func(lines []string) bool) {
	p := o.process
	p.t.Helper()
	deadline := time.After(Patience)
	for {
		// Read the exit first: if it has happened, the text is complete.
		exited := p.HasExited()
		text, changed := o.snapshot()
		if done(splitLines(text[:strings.LastIndexByte(text, '\n')+1])) {
			return
		}
		if exited {
			p.t.Fatalf("%s ended (%v) before printing %s", p.name(), p.cmd.ProcessState, what)
		}
		select {
		case <-changed:
		case <-p.exited:
		case <-deadline:
			p.t.Fatalf("%s did not print %s within %v", p.name(), what, Patience)
		}
	}
}

// AwaitLine waits for a line that contains marker, and returns what follows the marker.
func (o *Output) AwaitLine(marker string) (rest string) {
	o.process.t.Helper()
	o.Await(marker, func(lines []string) bool {
		return slices.ContainsFunc(lines, func(line string) (found bool) {
			_, rest, found = strings.Cut(line, marker)
			return found
		})
	})
	return rest
}

func (o *Output) snapshot() (string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String(), o.changed
}

// excerpt keeps a failure report short. It keeps both ends, because a panic
// gives its cause first and a log gives it last.
func (o *Output) excerpt() string {
	const keep = 40
	lines := o.Lines()
	if len(lines) > 2*keep {
		lines = slices.Concat(lines[:keep], []string{"[...]"}, lines[len(lines)-keep:])
	}
	return strings.Join(lines, "\n")
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}
