package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/rs/zerolog"
)

const defaultHTTP = "127.0.0.1:9080"

// web is the process's HTTP address. It is nil when that is off.
type web struct {
	socket net.Listener
	server http.Server
}

// bindHTTP takes the port early, so that a refusal comes before the data folder is touched.
func bindHTTP(address string) (*web, error) {
	switch address {
	case "off":
		return nil, nil
	case "":
		if w, err := bindHTTP(defaultHTTP); err == nil {
			return w, nil
		}
		address = "127.0.0.1:0"
	}
	socket, err := net.Listen("tcp", address)
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		err = opErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP on %s (%w); give --http another HOST:PORT, or off", address, err)
	}
	return &web{socket: socket}, nil
}

func (w *web) serve(logger zerolog.Logger) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	w.server.Handler, w.server.ReadHeaderTimeout = mux, 10*time.Second
	w.server.ErrorLog = log.New(logger.With().Str("level", "warn").Logger(), "", 0)
	go func() {
		if err := w.server.Serve(w.socket); !errors.Is(err, http.ErrServerClosed) {
			logger.Error().Err(err).Msg("the HTTP address has stopped")
		}
	}()
}

func (w *web) url() string {
	addr := w.socket.Addr().(*net.TCPAddr)
	host := addr.IP.String()
	if addr.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

func (w *web) close() {
	if w != nil {
		w.server.Close()
		w.socket.Close()
	}
}
