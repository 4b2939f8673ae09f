package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kiesel-mq/kiesel/integration/harness"
	"github.com/kiesel-mq/kiesel/internal/api"
)

const pagePath = "../../docs/compatibility.md"

func TestPageMatchesTheCode(t *testing.T) {
	page := readFile(t, pagePath)
	want := replaceSection(t, page, "requests", requestsTable(parseOracles(readFile(t, oraclesPath))))
	want = replaceSection(t, want, "differences", differencesTable())
	if *record {
		harness.WriteFile(t, pagePath, want)
	} else if diff := cmp.Diff(want, page); diff != "" {
		t.Errorf("in integration/, run `go test ./compare -run TestPage -record` (-code +page):\n%s", diff)
	}
}

func replaceSection(t *testing.T, page, name, text string) string {
	begin, end := "<!-- generated: "+name+" -->\n", "<!-- end -->\n"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s lacks the section %s", pagePath, begin)
	}
	return before + begin + text + end + after
}

func requestsTable(oracles []oracle) string {
	table := "| Key | Request | Kiesel |"
	for _, o := range oracles {
		table += fmt.Sprintf(" Kafka %s |", o.release)
	}
	table += "\n" + strings.Repeat("|---", 3+len(oracles)) + "|\n"
	for _, served := range api.Served() {
		table += fmt.Sprintf("| %d | %s | %s |", served.Key, served.Key.Name(), span{served.Min, served.Max})
		for _, o := range oracles {
			if versions, known := o.versions[served.Key]; known {
				table += " " + versions.String()
			}
			table += " |"
		}
		table += "\n"
	}
	return table
}

func differencesTable() string {
	table := "| Difference | Reason |\n|---|---|\n"
	for _, d := range differences() {
		table += fmt.Sprintf("| %s | %s |\n", d.what, d.why)
	}
	return table
}
