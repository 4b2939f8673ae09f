package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Listener is one address on which the broker accepts connections.
type Listener struct {
	Name    string
	Address string // host:port to bind

	// What clients are told. An empty host stands for the address on which a
	// connection arrived, and port 0 for the port that was bound.
	AdvertisedHost string
	AdvertisedPort int

	ForControllers bool
	ForBrokers     bool // followers copy records through it
}

type endpoint struct {
	name, host string
	port       int
}

func parseEndpoint(text string) (endpoint, error) {
	name, address, _ := strings.Cut(text, "://")
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if name == "" || err != nil || portErr != nil {
		return endpoint{}, fmt.Errorf("%q is not of the form NAME://host:port", text)
	}
	return endpoint{strings.ToUpper(name), host, int(port)}, nil
}

func checkEndpoint(text string) error {
	_, err := parseEndpoint(text)
	return err
}

func checkProtocolMapping(text string) error {
	_, protocol, _ := strings.Cut(text, ":")
	if oneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")(strings.ToUpper(strings.TrimSpace(protocol))) != nil {
		return fmt.Errorf("%q is not of the form NAME:PLAINTEXT, with PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", text)
	}
	return nil
}

func (r reader) endpoints(setting string) []endpoint {
	var endpoints []endpoint
	for _, text := range r.list(setting) {
		parsed, _ := parseEndpoint(text)
		endpoints = append(endpoints, parsed)
	}
	return endpoints
}

// Listeners resolves the listener settings, which must agree with each other.
func (v View) Listeners() ([]Listener, error) {
	get := v.brokerReader()
	controllerNames := SplitList(strings.ToUpper(get.text("controller.listener.names")))
	var listeners []Listener
	named := func(name string) int {
		return slices.IndexFunc(listeners, func(l Listener) bool { return l.Name == name })
	}
	for _, e := range get.bindEndpoints() {
		if named(e.name) >= 0 {
			return nil, fmt.Errorf("listeners names %s twice; give each listener its own name", e.name)
		}
		if protocol := get.securityProtocol(e.name); protocol != "PLAINTEXT" {
			return nil, fmt.Errorf("the listener %s uses %s, and Kiesel serves only PLAINTEXT; "+
				"change listeners or listener.security.protocol.map", e.name, protocol)
		}
		listeners = append(listeners, Listener{
			Name:           e.name,
			Address:        net.JoinHostPort(e.host, strconv.Itoa(e.port)),
			ForControllers: slices.Contains(controllerNames, e.name),
		})
	}
	for _, e := range get.endpoints("advertised.listeners") {
		i := named(e.name)
		if i < 0 {
			return nil, fmt.Errorf("advertised.listeners names %s, which is not in listeners; add it there", e.name)
		}
		if ip := net.ParseIP(e.host); ip == nil || !ip.IsUnspecified() {
			listeners[i].AdvertisedHost = e.host
		}
		listeners[i].AdvertisedPort = e.port
	}
	if roles := get.list("process.roles"); len(roles) > 0 && !slices.Contains(roles, "broker") {
		return listeners, nil
	}
	forBrokers := slices.IndexFunc(listeners, func(l Listener) bool { return !l.ForControllers })
	if forBrokers < 0 {
		return nil, errors.New("listeners has none for clients; add one such as PLAINTEXT://127.0.0.1:9092")
	}
	if name := strings.ToUpper(get.text("inter.broker.listener.name")); name != "" {
		if forBrokers = named(name); forBrokers < 0 || listeners[forBrokers].ForControllers {
			return nil, fmt.Errorf("inter.broker.listener.name is %s, which is not among the listeners for brokers; add it to listeners", name)
		}
	}
	listeners[forBrokers].ForBrokers = true
	return listeners, nil
}

// bindEndpoints falls back on the advertised ports, as the Confluent image does.
func (r reader) bindEndpoints() []endpoint {
	if r.isSet("listeners") || !r.isSet("advertised.listeners") {
		return r.endpoints("listeners")
	}
	endpoints := r.endpoints("advertised.listeners")
	for i := range endpoints {
		endpoints[i].host = ""
	}
	return endpoints
}

// securityProtocol returns the protocol of a listener. A name that nothing maps is plaintext.
func (r reader) securityProtocol(listener string) string {
	for _, mapping := range r.list("listener.security.protocol.map") {
		name, protocol, _ := strings.Cut(strings.ToUpper(mapping), ":")
		if strings.TrimSpace(name) == listener {
			return strings.TrimSpace(protocol)
		}
	}
	if listener == "SSL" || strings.HasPrefix(listener, "SASL_") {
		return listener
	}
	return "PLAINTEXT"
}
