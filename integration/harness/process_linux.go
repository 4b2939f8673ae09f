package harness

import "syscall"

// dieWithParent covers a test binary that times out or is killed, and so runs no cleanup.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
