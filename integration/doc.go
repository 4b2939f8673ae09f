// Package integration tests the real kiesel binary from outside, with nothing
// but Go. The tests that need other languages are in compat, and what both
// share is in harness.
package integration
