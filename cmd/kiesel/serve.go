package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiesel-mq/kiesel/internal/local"
)

func serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve [server.properties]",
		Short: "Run a broker",
		Long: `Run a broker until it is interrupted.

Once it can serve, it prints KAFKA_BOOTSTRAP_SERVERS=... on standard output.

Settings have Kafka's names. Later sources win: defaults, server.properties,
KAFKA_* variables, flags. Each flag also has a variable, such as KIESEL_DATA_DIR.`,
		Example: `  kiesel serve
  kiesel serve --memory --listen 127.0.0.1:0 --topic orders:6
  kiesel serve --brokers 3 --topic orders:6:3
  kiesel serve server.properties --set log.retention.hours=1`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			setup, err := flags.resolve(cmd.Flags(), args)
			if err != nil {
				return err
			}
			return serve(cmd.Context(), setup, cmd.OutOrStdout())
		},
	}
	flags.register(cmd.Flags())
	return cmd
}

func serve(ctx context.Context, setup setup, stdout io.Writer) error {
	web, err := bindHTTP(setup.http)
	if err != nil {
		return err
	}
	defer web.close()
	brokers, err := local.Start(ctx, setup.Options)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	logger := setup.Logger
	for _, warning := range setup.static.Warnings {
		logger.Warn().Msg(warning)
	}
	if names := setup.static.NoEffect; len(names) > 0 {
		logger.Info().Msg("these settings have no effect in Kiesel: " + strings.Join(names, ", "))
	}
	addrs, ready := strings.Join(brokers.Addrs(), ","), ""
	if addrs != "" { // A node that is only a controller has none.
		ready = "KAFKA_BOOTSTRAP_SERVERS=" + addrs + "\n"
	}
	if web != nil {
		web.serve(logger)
		ready += "KIESEL_URL=" + web.url() + "\n"
	}
	logger.Info().Str("version", version()).Str("address", addrs).Msg("ready")
	fmt.Fprint(stdout, ready)

	select {
	case <-ctx.Done():
	case <-brokers.Failed():
	}
	if err := brokers.Close(); err != nil {
		return err
	}
	logger.Info().Msg("stopped")
	return nil
}
