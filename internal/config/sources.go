package config

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// FromProperties reads the content of a Java properties file.
func FromProperties(content []byte, path string) ([]Given, error) {
	// Editors on Windows begin a file with a byte order mark, and some write UTF-16.
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || bytes.IndexByte(content, 0) >= 0 {
		return nil, fmt.Errorf("%s is not a text file; save it as UTF-8", path)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	if !utf8.Valid(content) {
		loader.Encoding = properties.ISO_8859_1 // what Java assumes
	}
	parsed, err := loader.LoadBytes(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, fmt.Errorf("%s is not a properties file: %w", path, err)
	}
	var given []Given
	for _, name := range parsed.Keys() {
		value, _ := parsed.Get(name)
		given = append(given, Given{Name: strings.TrimSpace(name), Value: value, Origin: path})
	}
	return given, nil
}

// FromEnvironment reads KAFKA_* variables as the apache/kafka image does, and
// Bitnami's KAFKA_CFG_*, which win. Each entry of environ is NAME=value.
func FromEnvironment(environ []string) []Given {
	var plain, bitnami []Given
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		variable, value, _ := strings.Cut(entry, "=")
		given := Given{Value: value, Origin: "the variable " + variable}
		if (variable == "CLUSTER_ID" || variable == "KAFKA_KRAFT_CLUSTER_ID") && value != "" {
			given.Name = "cluster.id"
			plain = append(plain, given)
		} else if isJVMVariable(variable) && value != "" {
			given.Name = variable
			plain = append(plain, given)
		} else if suffix, ok := strings.CutPrefix(variable, "KAFKA_CFG_"); ok && value != "" {
			given.Name = settingName(suffix)
			bitnami = append(bitnami, given)
		} else if suffix, ok := strings.CutPrefix(variable, "KAFKA_"); ok && value != "" && !isServiceLink(suffix) {
			given.Name, given.Tentative = settingName(suffix), true
			plain = append(plain, given)
		}
	}
	return append(plain, bitnami...)
}

func settingName(suffix string) string {
	return strings.NewReplacer("___", "-", "__", "_", "_", ".").Replace(strings.ToLower(suffix))
}

// isServiceLink reports whether Kubernetes made the variable for a service named kafka.
func isServiceLink(suffix string) bool {
	return suffix == "PORT" || strings.HasPrefix(suffix, "PORT_") || strings.HasPrefix(suffix, "SERVICE_")
}

// isJVMVariable reports whether Kafka's start scripts would hand the variable to Java.
func isJVMVariable(name string) bool {
	suffix, ok := strings.CutPrefix(name, "KAFKA_")
	return ok && (strings.HasSuffix(name, "_OPTS") || strings.HasPrefix(suffix, "JMX_") || strings.Contains(name, "_LOG4J_"))
}
