package dlockzk

import (
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// These names are part of the stored format: releases that run side by side
// must compute the same ones.

// escape turns any key into one legal segment of a path.
func escape(key string) string {
	if key == "." || key == ".." {
		return strings.Repeat("%2E", len(key))
	}
	return url.PathEscape(key)
}

// unescape reports false for a name that escape cannot have made.
func unescape(name string) (key string, ok bool) {
	key, err := url.PathUnescape(name)
	return key, err == nil && escape(key) == name
}

func (b *Backend) pathOf(key string) string { return b.cfg.Root + "/" + escape(key) }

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

// describe returns the data of a claim's node.
func describe(req *driver.Request) []byte {
	return driverkit.Metadata{Identity: req.Identity, Labels: req.Labels, TTL: req.TTL, Nesting: req.Nesting}.Encode()
}

// anyVersion makes a write unconditional.
const anyVersion = -1

// unrevoked is the version of a node whose data has never been written again.
const unrevoked = 0
