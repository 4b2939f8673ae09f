package peer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kiesel-mq/kiesel/internal/memnet"
	"github.com/kiesel-mq/kiesel/protocol"
)

const address = "127.0.0.1:1"

// serve gives the first connection to a service named echo. The dialer's machine is a, and the service's b.
func serve(t *testing.T, network *memnet.Network, service Service) Dialer {
	listener, err := network.Machine("b").Listen(address)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		conn := Accept(t.Context(), socket, bufio.NewReader(socket))
		defer conn.Close()
		frame, _ := conn.Receive(nil, 0)
		if header, _, err := protocol.ParseHeader(frame); err != nil || header.Key != Key || header.ClientID != "echo" {
			t.Errorf("the first frame is %+v (%v)", header, err)
		}
		_ = service(t.Context(), conn)
	}()
	return Dialer{Network: network.Machine("a")}
}

func TestCallReturnsTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dialer := serve(t, new(memnet.Network), Answer(func(_ context.Context, word string) string { return word + word }))
		reply, err := Call[string](t.Context(), dialer, address, "echo", "ab")
		check(t, err)
		expect(t, "reply", reply, "abab")
	})
}

func TestOnlyACallThatNeverConnectedIsCertainToHaveHadNoEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := new(memnet.Network)
		dialer := serve(t, network, func(_ context.Context, conn *Conn) error { return conn.ReceiveJSON(new(string), 0) })
		_, err := Call[string](t.Context(), dialer, "127.0.0.1:2", "echo", "")
		expectError(t, err, ErrNotSent)
		network.Cut("a", "b")
		_, err = Call[string](t.Context(), dialer, address, "echo", "")
		expectError(t, err, ErrNotSent)
		network.Heal()
		_, err = Call[string](t.Context(), dialer, address, "echo", "")
		expectError(t, err, io.EOF)
		expect(t, "taken for not sent", errors.Is(err, ErrNotSent), false)
	})
}

func TestCallEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dialer := serve(t, new(memnet.Network), func(ctx context.Context, _ *Conn) error { <-ctx.Done(); return nil })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := Call[string](ctx, dialer, address, "echo", "")
		expectError(t, err, net.ErrClosed)
	})
}

func TestMessagesOfManySendersArriveWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pieceBytes = 1 << 20
		dialer := serve(t, new(memnet.Network), func(_ context.Context, conn *Conn) error {
			var senders sync.WaitGroup
			for _, letter := range []string{"a", "b", "c"} {
				piece := []byte(strings.Repeat(letter, pieceBytes))
				senders.Go(func() { _ = conn.Send(piece, nil, piece) })
			}
			senders.Wait()
			return nil
		})
		conn, err := dialer.Dial(t.Context(), address, "echo")
		check(t, err)
		for range 3 {
			message, err := conn.Receive(nil, time.Second)
			check(t, err)
			expect(t, "bytes of one sender", strings.Count(string(message), string(message[0])), 2*pieceBytes)
		}
	})
}

func TestReceiveGivesUpOnSilenceAndNonsense(t *testing.T) {
	for name, c := range map[string]struct {
		sent  string
		want  error
		after time.Duration
	}{
		"silence":        {"", os.ErrDeadlineExceeded, time.Second},
		"half a message": {"\x00\x00\x00\x02{", os.ErrDeadlineExceeded, transferTimeout},
		"too large":      {"\x7f\x00\x00\x00", protocol.ErrMalformed, 0},
		"not JSON":       {"\x00\x00\x00\x01{", protocol.ErrMalformed, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dialer := serve(t, new(memnet.Network), func(ctx context.Context, conn *Conn) error {
					_, err := io.WriteString(conn.conn, c.sent)
					<-ctx.Done()
					return err
				})
				conn, err := dialer.Dial(t.Context(), address, "echo")
				check(t, err)
				began := time.Now()
				expectError(t, conn.ReceiveJSON(new(any), time.Second), c.want)
				expect(t, "wait", time.Since(began), c.after)
			})
		})
	}
}
