//go:build !linux

package harness

import "syscall"

// dieWithParent does nothing here: it needs Linux's parent-death signal.
func dieWithParent(*syscall.SysProcAttr) {}
