package main

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/twmb/franz-go/pkg/kfake"
)

// kfakeCommand makes this program a kfake broker, so that it too has a process of its own.
const kfakeCommand = "serve-kfake"

func serveKfake(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return fmt.Errorf("%s takes an address and a folder", kfakeCommand)
	}
	addr, err := netip.ParseAddrPort(args[0])
	if err != nil {
		return err
	}
	broker, err := kfake.NewCluster(kfake.Ports(int(addr.Port())), kfake.DataDir(args[1]))
	if err != nil {
		return err
	}
	defer broker.Close()
	<-ctx.Done()
	return nil
}
