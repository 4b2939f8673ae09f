//go:build compat

package compat

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/clients"
	"github.com/kiesel-mq/kiesel/integration/harness"
)

// kcatDriver keeps one kcat running for each codec, and one for the group.
type kcatDriver struct {
	t        *testing.T
	addr     string
	settings clients.Settings

	inputs    map[[2]string]io.WriteCloser // By topic and codec.
	producers []*harness.Process
	member    *harness.Process
}

func startKcatDriver(settings clients.Settings) func(*testing.T, string) clients.Driver {
	return func(t *testing.T, addr string) clients.Driver {
		return &kcatDriver{t: t, addr: addr, settings: settings, inputs: map[[2]string]io.WriteCloser{}}
	}
}

func (d *kcatDriver) command(settings []string, args ...string) *exec.Cmd {
	// Without -E, kcat exits as soon as no broker is up.
	common := []string{"-F", harness.Properties(d.t, settings...), "-b", d.addr, "-E"}
	return exec.Command("kcat", append(common, args...)...)
}

func (*kcatDriver) Create(string, int32) error { return errors.ErrUnsupported }

func (d *kcatDriver) Produce(topic, codec string, records []clients.Record) (err error) {
	id := [2]string{topic, codec}
	if d.inputs[id] == nil {
		cmd := d.command(d.settings.Producer, "-P", "-t", topic, "-z", codec, "-K", ":")
		if d.inputs[id], err = cmd.StdinPipe(); err != nil {
			return err
		}
		d.producers = append(d.producers, harness.Start(d.t, cmd))
	}
	var lines strings.Builder
	for _, r := range records {
		fmt.Fprintf(&lines, "%s:%s\n", r.Key, r.Value)
	}
	// kcat reads whole blocks and skips empty lines, so these push the last records through.
	lines.WriteString(strings.Repeat("\n", 4096))
	_, err = io.WriteString(d.inputs[id], lines.String())
	return err
}

func (d *kcatDriver) Consume(topic, group string) error {
	d.member = harness.Start(d.t, d.command(d.settings.Consumer,
		"-G", group, "-X", "auto.offset.reset=earliest", "-u", "-f", `record %p %o %k %s\n`, topic))
	return nil
}

func (d *kcatDriver) Consumed() []clients.Record {
	return clients.ParseRecords(d.t, d.member.Stdout.String())
}

func (d *kcatDriver) Close() (err error) {
	for _, input := range d.inputs {
		input.Close()
	}
	d.member.Signal(syscall.SIGTERM)
	for _, process := range append(d.producers, d.member) {
		if status := process.Wait(); status != 0 {
			err = errors.Join(err, fmt.Errorf("kcat's exit status is %d", status))
		}
	}
	return err
}
