// Package panics turns a panic into an error, because the broker may be a guest in someone else's process.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Error is a panic that was caught. Its text holds the stack.
type Error struct{ error }

// Catch returns what run returns, or an [Error] if it panics.
func Catch(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Error{fmt.Errorf("panic: %v\n%s", cause, debug.Stack())}
		}
	}()
	return run()
}

// Report runs a background job, and calls fail if it panics.
func Report(job string, fail func(error), run func()) {
	if err := Catch(func() error { run(); return nil }); err != nil {
		fail(fmt.Errorf("%s failed: %w", job, err))
	}
}
