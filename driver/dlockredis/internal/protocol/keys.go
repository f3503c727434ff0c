package protocol

import (
	"strconv"
	"strings"
	"sync"
)

const (
	// OwnPrefix begins every name but that of a lock's own key.
	OwnPrefix = "dlock:"

	// ChannelPrefix begins the name of each client's channel.
	ChannelPrefix = OwnPrefix + "client:"

	// CounterKey holds the latest token.
	CounterKey = OwnPrefix + "token"

	// Slots is the number of slots in a Cluster.
	Slots = 16384
)

// Keys are the Redis keys of one lock.
type Keys struct {
	Lock  string
	Queue string // its hash tag puts it in Lock's slot, whatever braces that has
	Slot  uint16
}

// KeysOf returns the keys of the lock whose own Redis key is given.
func KeysOf(lock string) Keys {
	slot := slotOf(lock)
	queue := OwnPrefix + "{" + slotTags()[slot] + "}:queue:" + lock
	return Keys{Lock: queue[len(queue)-len(lock):], Queue: queue, Slot: slot} // one string for both
}

// InSlot returns a key of dlock's own that ends in name, and is in the slot of k.
func (k *Keys) InSlot(name string) string { return OwnPrefix + "{" + slotTags()[k.Slot] + "}:" + name }

// SlotCounterKey takes the place of CounterKey where slots are enforced.
func SlotCounterKey(slot uint16) string { return OwnPrefix + "{" + slotTags()[slot] + "}:token" }

// slotTags holds, for each slot, the lowest base-36 number that hashes to it.
var slotTags = sync.OnceValue(func() *[Slots]string {
	var tags [Slots]string
	for n, missing := int64(0), Slots; missing > 0; n++ {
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
	return crc % Slots
}
