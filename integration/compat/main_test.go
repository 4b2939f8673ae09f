//go:build compat

// Package compat tests Kiesel with programs in other languages. Run it with `make compat`.
package compat

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
