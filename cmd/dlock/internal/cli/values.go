package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop"
	"github.com/go-dlock/dlock/guard/ratelimit"
)

// A value reads one setting from text, whether that is in a flag, a variable or a file.
type value[T any] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (v value[T]) Set(text string) error {
	parsed, err := v.parse(strings.TrimSpace(text)) // secrets read from files end in a newline
	if err == nil {
		*v.target = parsed
	}
	return err
}

func (v value[T]) String() string { return v.format(*v.target) }
func (v value[T]) Type() string   { return v.kind }

func identity(text string) string { return text }

func text(target *string) value[string] {
	return value[string]{target, "text", func(text string) (string, error) { return text, nil }, identity}
}

func required(target *string) value[string] {
	return value[string]{target, "text", func(text string) (string, error) {
		if text == "" {
			return "", errors.New("it is empty")
		}
		return text, nil
	}, identity}
}

func oneOf(target *string, choices ...string) value[string] {
	return value[string]{target, "name", func(text string) (string, error) {
		text = strings.ToLower(text)
		if !slices.Contains(choices, text) {
			return "", errors.New("want one of " + strings.Join(choices, ", "))
		}
		return text, nil
	}, identity}
}

func onOrOff(target *bool) value[bool] {
	return value[bool]{target, "on|off", func(text string) (bool, error) {
		i := slices.Index([]string{"off", "on", "false", "true", "no", "yes", "0", "1"}, strings.ToLower(text))
		if i < 0 {
			return false, errors.New("want on or off")
		}
		return i%2 == 1, nil
	}, func(on bool) string { return map[bool]string{true: "on", false: "off"}[on] }}
}

// toggleKind is how pflag knows a flag that needs no value.
const toggleKind = "bool"

func toggle(target *bool) value[bool] {
	v := onOrOff(target)
	v.kind = toggleKind
	return v
}

func number(target *int, least, most int) value[int] {
	return value[int]{target, "N", func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("want a whole number of at least %d and at most %d", least, most)
		}
		return n, nil
	}, strconv.Itoa}
}

// exitStatus stands in for pflag's uint8, which says that 256 "must be a non-negative integer".
func exitStatus(target *uint8) value[uint8] {
	return value[uint8]{target, "CODE", func(text string) (uint8, error) {
		n, err := strconv.ParseUint(text, 0, 8)
		return uint8(n), err
	}, func(n uint8) string { return strconv.Itoa(int(n)) }}
}

func durationOf(target *time.Duration, least time.Duration) value[time.Duration] {
	return value[time.Duration]{target, "duration", func(text string) (time.Duration, error) {
		var d duration
		err := d.Set(text)
		if err == nil && time.Duration(d) < least {
			err = fmt.Errorf("want at least %v", least)
		}
		return time.Duration(d), err
	}, time.Duration.String}
}

func schedule(target *shop.Schedule) value[shop.Schedule] {
	return value[shop.Schedule]{target, "schedule", func(text string) (shop.Schedule, error) {
		s, err := shop.ParseSchedule(text)
		if err != nil {
			err = fmt.Errorf(`want a line of a crontab, "@every 5m" or off: %w`, err)
		}
		return s, err
	}, shop.Schedule.String}
}

func networks(target *[]string) value[[]string] {
	return value[[]string]{target, "CIDR,...", func(text string) ([]string, error) {
		list := strings.Fields(strings.ReplaceAll(text, ",", " "))
		for _, item := range list {
			_, notNetwork := netip.ParsePrefix(item)
			if _, notAddress := netip.ParseAddr(item); notNetwork != nil && notAddress != nil {
				return nil, fmt.Errorf("%q is not an IP address, or a network such as 10.0.0.0/8", item)
			}
		}
		return list, nil
	}, func(list []string) string { return strings.Join(list, ",") }}
}

var rateUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}

// rate reads "10/s", or "off", and leaves the rest of the limit alone.
func rate(target *ratelimit.Limit) value[ratelimit.Limit] {
	return value[ratelimit.Limit]{target, "rate", func(text string) (ratelimit.Limit, error) {
		limit := *target
		limit.Rate = 0
		if text == "off" {
			return limit, nil
		}
		count, unit, _ := strings.Cut(text, "/")
		limit.Rate, _ = strconv.Atoi(strings.TrimSpace(count))
		limit.Per = rateUnits[strings.TrimSpace(unit)]
		if limit.Rate < 1 || limit.Per == 0 {
			return limit, errors.New("want a whole number above 0 and then /s, /m or /h, such as 10/s, or off")
		}
		_, err := ratelimit.NewMemory(limit)
		return limit, err
	}, func(limit ratelimit.Limit) string {
		for unit, per := range rateUnits {
			if limit.Rate > 0 && per == limit.Per {
				return fmt.Sprintf("%d/%s", limit.Rate, unit)
			}
		}
		return "off"
	}}
}
