package harness

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Process is a child process. The end of the test kills it, and prints its
// output if the test failed. Call its methods from the test's goroutine.
type Process struct {
	Stdout, Stderr *Output

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
	waited bool
}

// Start starts cmd. The test fails if the process fails without being waited
// for, which is how a crashed broker or a data race in one is noticed.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	p.Stdout, p.Stderr = newOutput(p), newOutput(p)
	cmd.Stdout, cmd.Stderr = p.Stdout, p.Stderr
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		t.Fatalf("starting %s: %v", p.name(), err)
	}
	go func() {
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		close(p.exited)
	}()
	t.Cleanup(func() {
		if !p.waited {
			p.Kill()
		}
		if t.Failed() {
			t.Logf("%s (%v)\n--- stdout\n%s\n--- stderr\n%s", cmd, cmd.ProcessState, p.Stdout.excerpt(), p.Stderr.excerpt())
		}
	})
	return p
}

// Run runs cmd to its end, and fails the test unless the exit status is 0.
func Run(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := Start(t, cmd)
	if p.Wait() != 0 {
		t.Fatalf("%s failed: %v", cmd, cmd.ProcessState)
	}
	return p
}

// Wait returns the exit status, or -1 if a signal ended the process.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not exit within %v", p.name(), Patience)
	}
	p.waited = true
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends a signal and does not wait for its effect.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("sending %v to %s: %v", signal, p.name(), err)
	}
}

// Kill sends SIGKILL and waits until the process is gone.
func (p *Process) Kill() {
	p.t.Helper()
	_ = p.cmd.Process.Kill() // It fails if the process has ended, and the status shows that.
	if p.Wait() > 0 {
		p.t.Errorf("%s had already failed: %v", p.name(), p.cmd.ProcessState)
	}
}

// Pause freezes the process, which keeps its ports and locks, until Resume.
func (p *Process) Pause() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	// The signal takes effect later, and the kernel tells the parent when it has.
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	if err != nil || !status.Stopped() {
		p.t.Fatalf("pausing %s: status %#x, error %v", p.name(), status, err)
	}
}

// Resume undoes Pause.
func (p *Process) Resume() {
	p.t.Helper()
	p.Signal(syscall.SIGCONT)
}

// HasExited reports whether the process has ended, and does not wait for it.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) }
