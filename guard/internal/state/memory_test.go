package state

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
)

func TestIdleEntriesGoWithoutBeingTouched(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		var m memory
		put := func(key string, ttl time.Duration) {
			_, _, err := m.Apply(t.Context(), Change{Key: key, Always: true, Value: "value", TTL: ttl})
			testenv.OK(t, err)
		}
		for i := range 1000 {
			put(strconv.Itoa(i), time.Second)
		}
		put("7", time.Hour)

		time.Sleep(time.Minute)
		left := 0
		for range m.records.Range {
			left++
		}
		testenv.Equal(t, "records", left, 1)
		time.Sleep(time.Hour)
		m.mu.Lock()
		defer m.mu.Unlock()
		testenv.Equal(t, "bytes", m.size, 0)
	})
}

func TestFullMemoryRefusesNewRecordsAndDropsNone(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		table, value := NewMemory(), strings.Repeat("x", memoryLimit/16)
		put := func(key int) (bool, error) {
			applied, _, err := table.Apply(t.Context(), Change{Key: strconv.Itoa(key), Ours: "ours", OrAbsent: true, Value: value, TTL: time.Hour})
			return applied, err
		}
		for key := range 16 {
			_, err := put(key)
			testenv.OK(t, err)
		}
		_, err := put(16)
		testenv.Is(t, err, dlock.ErrUnavailable)
		applied, err := put(0)
		testenv.OK(t, err)
		testenv.Equal(t, "the oldest record was replaced", applied, false)

		time.Sleep(time.Hour + time.Second)
		_, err = put(16)
		testenv.OK(t, err)
	})
}

func TestKeysAreAStoredFormatAndKeepPartsApart(t *testing.T) {
	testenv.Equal(t, "the key", Key("rate", "", "api", "10.0.0.1"), "dlock:rate:Cbg8QJ4QL6wGYDG9bNbMcg")
	testenv.Equal(t, "digests are equal", Digest("ab", "c") == Digest("a", "bc"), false)
}
