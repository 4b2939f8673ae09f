package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/local"
	"github.com/kiesel-mq/kiesel/server"
)

type serveFlags struct {
	local.Options
	topics, settings []string
	http, logLevel   string
}

// setup is what the flags, the variables and the file come to.
type setup struct {
	local.Options
	static config.Static
	http   string
}

func (f *serveFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&f.Listen, "listen", "", "`HOST:PORT` for clients; port 0 picks a free one (default 127.0.0.1:9092)")
	flags.StringVar(&f.DataDir, "data-dir", "", "the data folder `DIR` (default ./kiesel-data)")
	flags.BoolVar(&f.Memory, "memory", false, "keep nothing")
	flags.IntVar(&f.Brokers, "brokers", 1, "run a cluster of `N` brokers in this process, on consecutive ports")
	flags.StringArrayVar(&f.topics, "topic", nil, "create `NAME[:PARTITIONS[:REPLICAS]]` if it is missing; repeatable")
	flags.StringArrayVar(&f.settings, "set", nil, "a Kafka broker setting as `KEY=VALUE`; repeatable")
	flags.BoolVar(&f.Fsync, "fsync", false, "sync the disk before every acknowledgement")
	flags.StringVar(&f.http, "http", "", "`HOST:PORT` for /healthz, or off (default "+defaultHTTP+", or a free port if that is taken)")
	flags.StringVar(&f.logLevel, "log-level", "info", "the least `LEVEL` that is logged: debug, info, warn or error")
}

func (f *serveFlags) resolve(flags *pflag.FlagSet, args []string) (s setup, err error) {
	if err := takeVariables(flags); err != nil {
		return s, err
	}
	given, err := f.given(args)
	if err != nil {
		return s, err
	}
	if s.static, err = config.Merge(given); err != nil {
		return s, err
	}
	s.Options, s.http = f.Options, f.http
	s.Settings = s.static.Values
	for _, text := range append(listVariable("topic", " ,"), f.topics...) {
		topic, err := parseTopic(text)
		if err != nil {
			return s, err
		}
		s.Topics = append(s.Topics, topic)
	}
	s.Logger, err = newLogger(f.logLevel)
	return s, err
}

// given returns the broker settings of all sources, the weakest first.
func (f *serveFlags) given(args []string) (given []config.Given, err error) {
	for _, path := range args {
		content, err := os.ReadFile(path)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("cannot read the settings file %s: %w", path, pathErr.Err)
		}
		if given, err = config.FromProperties(content, path); err != nil {
			return nil, err
		}
	}
	given = append(given, config.FromEnvironment(os.Environ())...)
	for _, source := range []struct {
		origin string
		pairs  []string
	}{{"the variable " + variableOf("set"), listVariable("set", ";")}, {"--set", f.settings}} {
		for _, pair := range source.pairs {
			name, value, ok := strings.Cut(pair, "=")
			if name = strings.TrimSpace(name); !ok || name == "" {
				return nil, fmt.Errorf("%s takes KEY=VALUE, and %q is not of that form", source.origin, pair)
			}
			given = append(given, config.Given{Name: name, Value: value, Origin: source.origin})
		}
	}
	return given, nil
}

func parseTopic(text string) (server.Topic, error) {
	fields := strings.Split(text, ":")
	topic := server.Topic{Name: fields[0]}
	numbers := []*int{&topic.Partitions, &topic.Replicas}
	for i, field := range fields[1:] {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || i >= len(numbers) {
			return topic, fmt.Errorf("--topic takes NAME[:PARTITIONS[:REPLICAS]] with numbers from 1, and %q is not of that form", text)
		}
		*numbers[i] = n
	}
	return topic, nil
}
