package dlockredis

import (
	"strconv"
	"strings"
	"sync"
)

// These names are part of the stored format: releases that run side by side
// must compute the same ones.
const (
	ownPrefix     = "dlock:"
	channelPrefix = ownPrefix + "client:"
	counterKey    = ownPrefix + "token"
)

// queueKey names the queue of the lock at key. Its hash tag puts it in the
// lock's Cluster slot, whatever braces the key has.
func queueKey(key string, slot uint16) string {
	return ownPrefix + "{" + slotTags()[slot] + "}:queue:" + key
}

// slotCounterKey takes the place of counterKey on a Cluster.
func slotCounterKey(slot uint16) string { return ownPrefix + "{" + slotTags()[slot] + "}:token" }

const slots = 16384

// slotTags holds, for each slot, the lowest base-36 number that hashes to it.
var slotTags = sync.OnceValue(func() *[slots]string {
	var tags [slots]string
	for n, missing := int64(0), slots; missing > 0; n++ {
		tag := strconv.FormatInt(n, 36)
		if slot := slotOf(tag); tags[slot] == "" {
			tags[slot] = tag
			missing--
		}
	}
	return &tags
})

// slotOf is CLUSTER KEYSLOT, which go-redis does not export.
func slotOf(key string) uint16 {
	if _, rest, opened := strings.Cut(key, "{"); opened {
		if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
			key = tag
		}
	}
	var crc uint16 // CRC-16/XMODEM, a byte at a time
	for i := range len(key) {
		x := crc>>8 ^ uint16(key[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return crc % slots
}
