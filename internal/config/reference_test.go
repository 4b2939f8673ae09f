package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "write the reference in docs/configuration.md again")

const (
	referencePage   = "../../docs/configuration.md"
	referenceMarker = "<!-- The rest is generated: go test ./internal/config -run Reference -rewrite -->\n"
)

func TestReferenceMatchesTheTable(t *testing.T) {
	content, err := os.ReadFile(referencePage)
	check(t, err)
	prose, _, _ := strings.Cut(string(content), referenceMarker)
	want := prose + referenceMarker + reference()
	if *rewrite {
		content = []byte(want)
		check(t, os.WriteFile(referencePage, content, 0o644))
	}
	expect(t, "the page, which -rewrite writes again", string(content), want)
}

func reference() string {
	var page strings.Builder
	page.WriteString("\n## Topic settings\n\n" + inheriting(View{}.DescribeTopic(nil)))
	page.WriteString("\n## Group settings\n\n" + inheriting(View{}.DescribeGroup(nil)))
	page.WriteString("\n## Broker settings\n\n| Setting | Default | Can be altered | Meaning |\n|---|---|---|---|\n")
	for _, setting := range BrokerSettings().Sorted() {
		if setting.Doc != "" {
			alterable := map[bool]string{true: "yes"}[setting.alterable()]
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", setting.Name, defaultCell(setting.Default), alterable, setting.Doc)
		}
	}
	page.WriteString("\n## Settings that have no effect\n\nThese are accepted, so that what works with Kafka works here.\n")
	page.WriteString("\n### For topics\n\n" + withoutEffect(TopicSettings()))
	page.WriteString("\n### For groups\n\n" + withoutEffect(GroupSettings()))
	page.WriteString("\n### For brokers\n\n" + withoutEffect(BrokerSettings()))
	return page.String()
}

func inheriting(entries []Entry) string {
	var table strings.Builder
	table.WriteString("| Setting | Default | Broker setting | Meaning |\n|---|---|---|---|\n")
	for _, entry := range entries {
		var inherited []string
		for _, unit := range entry.inherits {
			inherited = append(inherited, "`"+unit.name+"`")
		}
		if entry.Doc != "" {
			fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", entry.Name, defaultCell(entry.Value), strings.Join(inherited, ", "), entry.Doc)
		}
	}
	return table.String()
}

func defaultCell(value *string) string {
	switch {
	case value == nil || *value == "":
		return ""
	case *value == "9223372036854775807":
		return "2⁶³ − 1"
	}
	return "`" + *value + "`"
}

// withoutEffect lists the settings that mean nothing here, as one wrapped paragraph.
func withoutEffect(table Table) string {
	const width = 110
	lines := []string{""}
	for _, setting := range table.Sorted() {
		if setting.Doc != "" {
			continue
		}
		if len(lines[len(lines)-1])+len(setting.Name) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += " `" + setting.Name + "`,"
	}
	return strings.Trim(strings.ReplaceAll(strings.Join(lines, "\n"), "\n ", "\n"), " ,") + ".\n"
}
