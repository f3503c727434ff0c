package dlockredis

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestQueueIsInItsLocksSlot(t *testing.T) {
	t.Parallel()
	r := newRig(t, "--cluster-enabled", "yes")
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		key := make([]byte, 1+random.IntN(8))
		for i := range key {
			key[i] = "{{}}ab:\x00\xff"[random.IntN(9)]
		}
		slot, err := r.rdb.ClusterKeySlot(t.Context(), string(key)).Result()
		testenv.OK(t, err)
		testenv.Equal(t, "the slot of "+queueOf(string(key)), r.rdb.ClusterKeySlot(t.Context(), queueOf(string(key))).Val(), slot)
	}
}

// Releases run side by side, so a change here needs a new format version.
func TestStoredFormat(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := locktest.NewClient(t, r.backend(r.rdb, Config{}), dlock.Config{Identity: "web-1", TTL: longTTL})
	locktest.Take(t, client.Mutex("stock:42", dlock.WithLabels(map[string]string{"job": "sync"})))
	r.enqueue("stock:42", client.RWMutex("stock:42").Reader())
	locktest.Take(t, client.Semaphore("pool", 3))

	want := func(pattern, got string) {
		t.Helper()
		if !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
			t.Errorf("%q does not match %s", got, pattern)
		}
	}
	const id = "[0-9a-f]{32}"
	want(`dlock1 `+id+` x 0 600000 {"identity":"web-1","labels":{"job":"sync"}} \d{16}`, r.rdb.Get(t.Context(), "lock:stock:42").Val())
	want(`\d{16}`, r.rdb.Get(t.Context(), "dlock:token").Val())
	for key, terms := range map[string]string{"lock:pool": "c 3", "dlock:{u}:queue:lock:stock:42": "s 0"} {
		members := r.rdb.ZRange(t.Context(), key, 0, -1).Val()
		testenv.Equal(t, "members of "+key, len(members), 2)
		want(id, members[0])
		want(`dlock1 `+members[0]+` `+terms+` 600000 {"identity":"web-1"}`, members[1])
	}
}
