package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Check returns why value is no legal value of the setting, or nil.
func (s *Setting) Check(value string) error {
	value, err := s.canonical(value)
	if err == nil && s.check != nil {
		err = s.check(value)
	}
	return err
}

// canonical returns value in the form in which Kafka describes it.
func (s *Setting) canonical(value string) (string, error) {
	value = strings.TrimSpace(value)
	switch s.Type {
	case kmsg.ConfigTypeBoolean:
		if value = strings.ToLower(value); value != "true" && value != "false" {
			return value, errors.New("it must be true or false")
		}
	case kmsg.ConfigTypeShort:
		return canonicalInt(value, 16)
	case kmsg.ConfigTypeInt:
		return canonicalInt(value, 32)
	case kmsg.ConfigTypeLong:
		return canonicalInt(value, 64)
	case kmsg.ConfigTypeDouble:
		return canonicalDouble(value)
	case kmsg.ConfigTypeList:
		return strings.Join(SplitList(value), ","), nil
	}
	return value, nil
}

func canonicalInt(value string, bits int) (string, error) {
	n, err := strconv.ParseInt(value, 10, bits)
	if err != nil {
		return value, fmt.Errorf("it must be a whole number that fits in %d bits", bits)
	}
	return strconv.FormatInt(n, 10), nil
}

func canonicalDouble(value string) (string, error) {
	n, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0):
		return value, errors.New("it must be a number")
	case math.Abs(n) >= 1e7:
		return value, nil
	case n == math.Trunc(n):
		return strconv.FormatFloat(n, 'f', 1, 64), nil
	}
	return strconv.FormatFloat(n, 'f', -1, 64), nil
}

// SplitList returns the items of a comma-separated value.
func SplitList(value string) []string {
	if strings.TrimSpace(value) == "" {
		return nil
	}
	items := strings.Split(value, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

func atLeast(low int64) func(string) error {
	return func(value string) error {
		if n, _ := strconv.ParseInt(value, 10, 64); n < low {
			return fmt.Errorf("it must be at least %d", low)
		}
		return nil
	}
}

func between(low, high float64) func(string) error {
	return func(value string) error {
		if n, _ := strconv.ParseFloat(value, 64); n < low || n > high {
			return fmt.Errorf("it must be from %v to %v", low, high)
		}
		return nil
	}
}

func oneOf(choices ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("it must be one of: %s", strings.Join(choices, ", "))
		}
		return nil
	}
}

func listOf(check func(string) error) func(string) error {
	return func(value string) error {
		for _, item := range SplitList(value) {
			if err := check(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func gzipLevel(value string) error {
	if value == "-1" {
		return nil
	}
	return between(1, 9)(value)
}

func throttledReplicas(value string) error {
	if ok, _ := regexp.MatchString(`^(\*|(\d+:\d+)?(,(\d+:\d+)?)*)$`, value); !ok {
		return errors.New("it must be * or a list of partition:broker")
	}
	return nil
}

func noTieredStorage(value string) error {
	if value == "true" {
		return errors.New("this broker has no tiered storage")
	}
	return nil
}
