package clients

import (
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// Settings are KEY=VALUE pairs, in a library's own names, for each kind of client that a driver makes.
type Settings struct {
	Admin, Producer, Consumer []string
}

// Program is a Driver in another process. The program's arguments are the
// broker's address and then settings, such as consumer:client.id=reader. It
// reads one command a line, and answers each with the line "ok":
//
//	create TOPIC PARTITIONS
//	produce TOPIC CODEC KEY:VALUE...
//	consume TOPIC GROUP
//
// After consume it also prints a line for each record that it receives:
//
//	record PARTITION OFFSET KEY VALUE
//
// A program that is a Transactor has five more commands. It answers commit with
// "fenced" in place of "ok" if the library reports that.
//
//	init TRANSACTIONAL-ID
//	begin TOPIC KEY:VALUE...
//	offsets TOPIC GROUP PARTITION:OFFSET...
//	commit
//	abort
//
// At the end of its input it closes its clients and exits with 0. An error
// that the library does not recover from ends it with another status.
type Program struct {
	t        *testing.T
	process  *harness.Process
	stdin    io.WriteCloser
	commands int
}

// StartProgram adds the address and the settings to cmd's arguments, and starts it.
func StartProgram(t *testing.T, cmd *exec.Cmd, addr string, settings Settings) *Program {
	t.Helper()
	cmd.Args = append(cmd.Args, addr)
	add := func(kind string, pairs []string) {
		for _, pair := range pairs {
			cmd.Args = append(cmd.Args, kind+":"+pair)
		}
	}
	add("admin", settings.Admin)
	add("producer", settings.Producer)
	add("consumer", settings.Consumer)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	return &Program{t: t, process: harness.Start(t, cmd), stdin: stdin}
}

// Create implements Driver.
func (p *Program) Create(topic string, partitions int32) error {
	return p.command("create", topic, strconv.Itoa(int(partitions)))
}

// Produce implements Driver.
func (p *Program) Produce(topic, codec string, records []Record) error {
	return p.command("produce", withRecords(records, topic, codec)...)
}

func withRecords(records []Record, args ...string) []string {
	for _, r := range records {
		args = append(args, r.Key+":"+r.Value)
	}
	return args
}

// Consume implements Driver.
func (p *Program) Consume(topic, group string) error { return p.command("consume", topic, group) }

// Consumed implements Driver.
func (p *Program) Consumed() []Record { return ParseRecords(p.t, p.process.Stdout.String()) }

// Init implements Transactor.
func (p *Program) Init(id string) error { return p.command("init", id) }

// Begin implements Transactor.
func (p *Program) Begin(topic string, records []Record) error {
	return p.command("begin", withRecords(records, topic)...)
}

// SendOffsets implements Transactor.
func (p *Program) SendOffsets(topic, group string, offsets map[int32]int64) error {
	args := []string{topic, group}
	for partition, offset := range offsets {
		args = append(args, fmt.Sprintf("%d:%d", partition, offset))
	}
	return p.command("offsets", args...)
}

// Commit implements Transactor.
func (p *Program) Commit() error { return p.command("commit") }

// Abort implements Transactor.
func (p *Program) Abort() error { return p.command("abort") }

// Close implements Driver.
func (p *Program) Close() error {
	p.stdin.Close()
	if status := p.process.Wait(); status != 0 {
		return fmt.Errorf("exit status %d", status)
	}
	return nil
}

func (p *Program) command(name string, args ...string) error {
	if _, err := fmt.Fprintln(p.stdin, strings.Join(append([]string{name}, args...), " ")); err != nil {
		return err
	}
	p.commands++
	var answer string
	p.process.Stdout.Await("the answer to "+name, func(lines []string) bool {
		answers := 0
		for _, line := range lines {
			if isAnswer(line) {
				answer = line
				answers++
			}
		}
		return answers == p.commands
	})
	if answer == "fenced" {
		return ErrFenced
	}
	return nil
}

func isAnswer(line string) bool { return line == "ok" || line == "fenced" }

// ParseRecords returns the records in the finished lines of a program's output.
func ParseRecords(t *testing.T, output string) []Record {
	t.Helper()
	var records []Record
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if !strings.HasSuffix(line, "\n") || isAnswer(strings.TrimSpace(line)) {
			continue
		}
		if len(fields) != 5 || fields[0] != "record" {
			t.Fatalf("a driver printed %q", line)
		}
		r := Record{Key: fields[3], Value: fields[4]}
		if _, err := fmt.Sscan(fields[1]+" "+fields[2], &r.Partition, &r.Offset); err != nil {
			t.Fatalf("a driver printed %q: %v", line, err)
		}
		records = append(records, r)
	}
	return records
}
