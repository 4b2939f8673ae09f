package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

func variableOf(flag string) string {
	return "KIESEL_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// takeVariables gives each plain flag that is not on the command line the value of its variable.
func takeVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		_, repeatable := flag.Value.(pflag.SliceValue)
		variable := variableOf(flag.Name)
		value := strings.TrimSpace(os.Getenv(variable))
		if value != "" && !flag.Changed && !repeatable && flag.Value.Set(value) != nil {
			err = fmt.Errorf("the variable %s cannot be %q; it takes what --%s takes", variable, value, flag.Name)
		}
	})
	return err
}

// listVariable returns the values that the variable of a repeatable flag adds.
// They stand on lines of their own, or between any of the separators.
func listVariable(flag, separators string) []string {
	var values []string
	isSeparator := func(c rune) bool { return strings.ContainsRune(separators+"\n", c) }
	for value := range strings.FieldsFuncSeq(os.Getenv(variableOf(flag)), isSeparator) {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}
