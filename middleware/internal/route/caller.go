package route

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-dlock/dlock/middleware/problem"
)

// Caller returns who sent r: what ask says or, if that is nil, an address.
func (s *Settings) Caller(r *http.Request, ask func() (string, error)) (string, *problem.Details) {
	if ask == nil {
		return s.Proxies.client(r), nil
	}
	caller, err := Ask(r, s.BodyLimit, ask)
	if err == nil && caller == "" { // which all such callers would share
		err = errors.New("the caller's name is empty")
	}
	if err != nil {
		return "", Unanswered(err, problem.TypeBadCaller, "The request does not say who is calling")
	}
	return caller, nil
}

// nat64 has the IPv6 addresses that stand for IPv4 clients.
var nat64 = netip.MustParsePrefix("64:ff9b::/32")

// Network returns the /64 of an IPv6 address, since one client can use all of
// it. It returns any other caller as it is.
func Network(caller string) string {
	if addr, err := netip.ParseAddr(caller); err == nil && addr.Is6() && !addr.Is4In6() && !nat64.Contains(addr) {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return caller
}

// Proxies are the peers whose X-Forwarded-For is believed.
type Proxies struct {
	Err error // about the first entry that could not be added

	networks []netip.Prefix
	unix     bool
}

// Add trusts each of entries: an address, a network in CIDR form, or "unix".
func (p *Proxies) Add(entries []string) {
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		if network, err := netip.ParsePrefix(entry); err == nil {
			p.networks = append(p.networks, network)
		} else if addr, err := netip.ParseAddr(entry); err == nil {
			p.networks = append(p.networks, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else if entry == "unix" {
			p.unix = true
		} else if p.Err == nil {
			p.Err = fmt.Errorf(`the trusted proxy %.60q is not an address, a network such as 10.0.0.0/8, or "unix"`, entry)
		}
	}
}

// client walks back from the peer for as long as each hop is trusted. Every
// proxy appends to the header, so what comes before that is the client's own word.
func (p *Proxies) client(r *http.Request) string {
	hop, overIP := parseHop(r.RemoteAddr)
	trusted := p.trusts(hop) || (!overIP && p.unix)
	for chain := strings.Join(r.Header.Values("X-Forwarded-For"), ","); trusted; trusted = p.trusts(hop) {
		comma := strings.LastIndexByte(chain, ',')
		earlier, valid := parseHop(chain[comma+1:])
		if !valid {
			break
		}
		hop, chain = earlier, chain[:max(comma, 0)]
	}
	if !hop.IsValid() {
		return "unix"
	}
	return hop.String()
}

func (p *Proxies) trusts(hop netip.Addr) bool {
	return slices.ContainsFunc(p.networks, func(network netip.Prefix) bool { return network.Contains(hop) })
}

// parseHop drops a port, which differs between one client's connections.
func parseHop(text string) (hop netip.Addr, valid bool) {
	text = strings.TrimSpace(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		hop = withPort.Addr()
	} else {
		hop, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return hop.Unmap().WithZone(""), hop.IsValid()
}
