package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Given is one broker setting as a user gave it.
type Given struct {
	Name, Value string
	Origin      string // where it was set, to follow "set in"

	// Tentative marks a variable that may belong to some other program.
	Tentative bool
}

// Static is the settings that a broker starts with.
type Static struct {
	Values   map[string]string
	NoEffect []string // names that Kafka knows and Kiesel has no use for
	Warnings []string
}

// Merge checks the given settings, of which later ones win.
func Merge(given []Given) (Static, error) {
	last := map[string]Given{}
	for _, g := range given {
		last[g.Name] = g
	}
	static := Static{Values: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(last)) {
		if err := static.add(last[name]); err != nil {
			return Static{}, err
		}
	}
	if _, err := (View{Static: static.Values}).Listeners(); err != nil {
		return Static{}, fmt.Errorf("%w (%s)", err, origins(last, "listeners", "advertised.listeners",
			"listener.security.protocol.map", "controller.listener.names"))
	}
	return static, nil
}

// origins says where each of the named settings was set, if it was.
func origins(given map[string]Given, names ...string) string {
	var places []string
	for _, name := range names {
		if g, ok := given[name]; ok {
			places = append(places, name+" is set in "+g.Origin)
		}
	}
	return strings.Join(places, "; ")
}

func (s *Static) add(g Given) error {
	setting, known := BrokerSettings()[g.Name]
	switch {
	case !known && (isPluginSetting(g.Name) || isJVMVariable(g.Name)):
		s.NoEffect = append(s.NoEffect, g.Name)
	case !known:
		if hint := BrokerSettings().hint(g.Name); hint != "" || !g.Tentative {
			s.Warnings = append(s.Warnings, fmt.Sprintf("ignoring the unknown setting %q, set in %s%s", g.Name, g.Origin, hint))
		}
	case setting.Doc == "":
		// A value that has no effect must not stop the start, but only a legal one can be described.
		s.NoEffect = append(s.NoEffect, g.Name)
		if setting.Check(g.Value) == nil {
			s.Values[g.Name] = strings.TrimSpace(g.Value)
		}
	default:
		if err := setting.Check(g.Value); err != nil {
			return fmt.Errorf("%s cannot be %s, as set in %s: %w", g.Name, setting.quote(g.Value), g.Origin, err)
		}
		s.Values[g.Name] = strings.TrimSpace(g.Value)
	}
	return nil
}

func (s *Setting) quote(value string) string {
	if s.Sensitive() {
		return "that value"
	}
	return fmt.Sprintf("%q", value)
}

// isPluginSetting reports whether name is from a family that Kafka hands to others.
func isPluginSetting(name string) bool {
	return slices.ContainsFunc([]string{"listener.name.", "confluent.", "zookeeper.", "rlmm.config.", "rsm.config."},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
