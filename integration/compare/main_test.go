package compare

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	record = flag.Bool("record", false, "write the recordings and the generated parts of docs/compatibility.md")
	only   = flag.String("files", "", "play only these files of scenarios, such as fetch,produce")
)

const (
	macrosPath  = "macros.txt"
	oraclesPath = "versions.txt"
)

func recordingPath(file string) string { return filepath.Join("recordings", file+".txt") }

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// readScripts returns the files of scenarios in a list with commas, or all.
func readScripts(t *testing.T, list string) (scripts []*script) {
	t.Helper()
	shared := &script{file: "macros", macros: map[string]string{}}
	if err := shared.read(readFile(t, macrosPath)); err != nil {
		t.Fatal(err)
	}
	files := strings.Split(list, ",")
	if list == "" {
		files = namesIn(t, "scenarios")
	}
	for _, file := range files {
		s := &script{file: file, macros: maps.Clone(shared.macros)}
		if err := s.read(readFile(t, filepath.Join("scenarios", file+".txt"))); err != nil {
			t.Fatal(err)
		}
		scripts = append(scripts, s)
	}
	return scripts
}

func namesIn(t *testing.T, folder string) (names []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.txt"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has no files: %v", folder, err)
	}
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".txt"))
	}
	return names
}

func allRuns(scripts []*script, oracles []oracle) (runs []run) {
	for _, script := range scripts {
		for _, s := range script.scenarios {
			runs = append(runs, s.runs(oracles)...)
		}
	}
	return runs
}

// bySettings sorts runs by the broker that they need. The common one has the key "".
func bySettings(runs []run) map[string][]run {
	sorted := map[string][]run{}
	for _, r := range runs {
		key := strings.Join(slices.Sorted(slices.Values(r.settings)), " ")
		sorted[key] = append(sorted[key], r)
	}
	return sorted
}

// compareWithRecording returns where the replies to a file's scenarios depart from its recording.
func compareWithRecording(t *testing.T, script *script, actual *transcripts) (found []mismatch) {
	t.Helper()
	path := recordingPath(script.file)
	recorded, err := parseRecording(readFile(t, path), script.scenarios)
	if err != nil {
		t.Errorf("%s: %v\nRun `make record FILES=%s`.", path, err, script.file)
		return nil
	}
	for _, s := range script.scenarios {
		found = append(found, s.mismatches(recorded[s], actual.of[s])...)
	}
	return found
}
