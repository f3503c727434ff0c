package dlockzk

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-dlock/dlock/driver"
)

// These names are part of the stored format: releases that run side by side
// must compute the same ones.

// escape turns any key into one legal segment of a path. url.PathUnescape undoes it.
func escape(key string) string {
	if key == "." || key == ".." {
		return strings.Repeat("%2E", len(key))
	}
	return url.PathEscape(key)
}

func isValidRoot(root string) bool {
	isIllegal := func(r rune) bool {
		return r < 0x20 || (r >= 0x7f && r <= 0x9f) || (r >= 0xd800 && r <= 0xf8ff) || r >= 0xfff0
	}
	return path.IsAbs(root) && path.Clean(root) == root && root != "/" && !strings.ContainsFunc(root, isIllegal)
}

const formatVersion = "dlock1"

var modeLetters = [...]string{driver.Exclusive: "x", driver.Shared: "s", driver.Counted: "c"}

// namePrefix is a claim's name, to which the server adds its sequence number.
func namePrefix(id string, req *driver.Request) string {
	return fmt.Sprintf("%s-%s-%s-%d-", formatVersion, id, modeLetters[req.Mode], req.Limit)
}

// An entry is a child of a lock's node. One that we cannot read counts as
// exclusive, and as first unless its name ends in a sequence number.
type entry struct {
	name     string
	sequence int
	shared   bool
	limit    int
}

func parseEntry(name string) entry {
	const digits = 10
	e := entry{name: name, sequence: -1}
	if n, err := strconv.Atoi(name[max(0, len(name)-digits):]); err == nil && len(name) >= digits {
		e.sequence = n
	}
	if fields := strings.Split(name, "-"); len(fields) == 5 && fields[0] == formatVersion {
		e.shared = fields[2] == modeLetters[driver.Shared]
		e.limit, _ = strconv.Atoi(fields[3]) // 0 is the safe reading
	}
	return e
}

// entriesBefore returns the entries ahead of own in order, and whether own is among names.
func entriesBefore(own entry, names []string) (ahead []entry, present bool) {
	for _, name := range names {
		if name == own.name {
			present = true
		} else if e := parseEntry(name); e.sequence <= own.sequence {
			ahead = append(ahead, e)
		}
	}
	slices.SortFunc(ahead, func(a, b entry) int { return cmp.Compare(a.sequence, b.sequence) })
	return ahead, present
}

// blockers returns entries of which at least one must go before own can hold,
// or none if it does.
func blockers(own entry, ahead []entry) []entry {
	for i, e := range slices.Backward(ahead) {
		shares := (own.shared && e.shared) || (own.limit > 0 && e.limit == own.limit)
		if !shares {
			return ahead[i : i+1]
		}
		if len(ahead)-i == own.limit {
			return ahead[i:]
		}
	}
	return nil
}
