package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// CheckoutPath returns the absolute path of a source file, or of something that make has fetched.
func CheckoutPath(t testing.TB, path string) string {
	t.Helper()
	root, err := repoRoot()
	if err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(root, path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; `make compat` fetches what belongs in .cache", err)
	}
	return path
}
