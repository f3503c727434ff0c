package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/admin"
)

func registerGuardFlags(cmd *cobra.Command, g *admin.Guards) {
	cmd.Flags().Var((*rate)(&g.OrderLimit), "rate-limit", "how fast each caller may order, such as 10/s, 100/m or 1000/h (default no limit)")
	cmd.Flags().IntVar(&g.OrderLimit.Burst, "burst", 0, "let a caller send `N` orders at once (default the number in --rate-limit)")
	cmd.Flags().StringSliceVar(&g.TrustedProxies, "trusted-proxies", nil, "believe X-Forwarded-For from these addresses or networks (`CIDR,...`)")
}

func checkGuardFlags(cmd *cobra.Command, g *admin.Guards) error {
	switch hasBurst := cmd.Flags().Changed("burst"); {
	case hasBurst && g.OrderLimit.Rate == 0:
		return errors.New("--burst needs --rate-limit")
	case hasBurst && g.OrderLimit.Burst < 1:
		return errors.New("--burst must be at least 1")
	}
	if g.OrderLimit.Name = "orders"; g.OrderLimit.Rate > 0 {
		if _, err := ratelimit.NewMemory(g.OrderLimit); err != nil {
			return err
		}
	}
	for _, proxy := range g.TrustedProxies {
		_, notNetwork := netip.ParsePrefix(strings.TrimSpace(proxy))
		if _, notAddress := netip.ParseAddr(strings.TrimSpace(proxy)); notNetwork != nil && notAddress != nil {
			return fmt.Errorf("--trusted-proxies: %q is not an IP address, or a network such as 10.0.0.0/8", proxy)
		}
	}
	return nil
}

// A rate is a flag such as "10/s".
type rate ratelimit.Limit

var rateUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}

func (r *rate) Set(text string) error {
	count, unit, _ := strings.Cut(text, "/")
	r.Rate, _ = strconv.Atoi(strings.TrimSpace(count))
	if r.Per = rateUnits[strings.TrimSpace(unit)]; r.Rate < 1 || r.Per == 0 {
		return errors.New("want a whole number above 0 and then /s, /m or /h, such as 10/s")
	}
	return nil
}

func (*rate) String() string { return "" } // so that --help shows no default

func (*rate) Type() string { return "rate" }
