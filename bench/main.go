// Bench runs Kiesel, Apache Kafka and kfake in turn under the same client and load, and
// prints how they compare. It needs Linux, for /proc. docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

type options struct {
	kiesel, kafkaLibs, dir string
	brokers                []string
	only                   *regexp.Regexp
	rounds                 int
	scale                  float64
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if len(os.Args) > 1 && os.Args[1] == kfakeCommand {
		return serveKfake(ctx, os.Args[2:])
	}
	var o options
	flag.StringVar(&o.kiesel, "kiesel", "../bin/kiesel", "the kiesel `binary`")
	flag.StringVar(&o.kafkaLibs, "kafka", "../.cache/kafka/4.4.0/libs", "the `folder` of Kafka's jars")
	flag.StringVar(&o.dir, "dir", os.TempDir(), "the `folder` under which every broker keeps its data")
	flag.IntVar(&o.rounds, "rounds", 3, "how often each broker takes its turn")
	flag.Float64Var(&o.scale, "scale", 1, "the share of each load's full size to run")
	brokers := flag.String("brokers", "kafka,kiesel,kfake", "the brokers to run")
	only := flag.String("only", "", "run only the loads whose name matches this `pattern`")
	flag.Parse()
	o.brokers = strings.Split(*brokers, ",")
	if o.only, err = regexp.Compile(*only); err != nil {
		return err
	}
	if o.rounds < 1 || o.scale <= 0 {
		return fmt.Errorf("-rounds and -scale must be above 0")
	}
	for _, name := range o.brokers {
		if !slices.Contains([]string{kafka, kiesel, kfakeName}, name) {
			return fmt.Errorf("-brokers takes kafka, kiesel and kfake, not %q", name)
		}
	}
	if o.dir, err = os.MkdirTemp(o.dir, "kiesel-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(o.dir)

	results := new(results)
	defer results.print(os.Stdout, o.brokers) // What was measured before a failure is worth having.
	for round := range o.rounds {
		for _, name := range o.brokers {
			fmt.Fprintf(os.Stderr, "round %d of %d: %s\n", round+1, o.rounds, name)
			if err := takeTurn(ctx, o, name, results); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}
