package cli

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zones of its own

	"github.com/spf13/cobra"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	chosen string
	words  []string
}

// formatFlag adds --format. The first word is the default.
func formatFlag(cmd *cobra.Command, words ...string) *choice {
	c := &choice{words[0], words}
	cmd.Flags().Var(c, "format", "what to print")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return c
}

func (c *choice) Set(word string) error {
	c.chosen = strings.ToLower(word)
	if !slices.Contains(c.words, c.chosen) {
		return errors.New("want one of " + strings.Join(c.words, ", "))
	}
	return nil
}

func (c *choice) String() string { return c.chosen }
func (c *choice) Type() string   { return strings.Join(c.words, "|") }

// A duration is a flag that takes Go's form, or whole days.
type duration time.Duration

var wholeDays = regexp.MustCompile(`^(\d{1,4})d$`)

func (d *duration) Set(text string) error {
	if found := wholeDays.FindStringSubmatch(text); found != nil {
		days, _ := strconv.Atoi(found[1])
		text = strconv.Itoa(24*days) + "h"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("want a duration with its unit, such as 90s, 2h or 7d")
	}
	*d = duration(parsed)
	return nil
}

func (d *duration) String() string {
	switch length := time.Duration(*d); {
	case length == 0:
		return "" // so that --help shows no default
	case length%(24*time.Hour) == 0 && length > 72*time.Hour:
		return strconv.Itoa(int(length.Hours()/24)) + "d"
	case length%time.Hour == 0:
		return strings.TrimSuffix(length.String(), "0m0s")
	case length%time.Minute == 0:
		return strings.TrimSuffix(length.String(), "0s")
	default:
		return length.String()
	}
}

func (*duration) Type() string { return "DURATION" }

// A zone is a flag that takes a name from the IANA database. It is nil until it is set.
type zone struct{ *time.Location }

func (z *zone) Set(name string) (err error) {
	z.Location, err = time.LoadLocation(name)
	if err != nil || name == "" {
		return errors.New("want a time zone's name, such as Europe/Berlin or Asia/Shanghai")
	}
	return nil
}

func (*zone) String() string { return "" }
func (*zone) Type() string   { return "ZONE" }
