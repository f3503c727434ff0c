package dlockredis

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestEvictionPolicyIsWarnedAboutOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru")
	mutex := r.client(longTTL).Mutex("k")
	locktest.WantFree(t, mutex)
	testenv.Await(t, "it has warned", func() bool { return r.log.Count("maxmemory-policy=volatile-lru") > 0 })
	locktest.WantFree(t, mutex)
	r.awaitQuiet()
	testenv.Equal(t, "warnings", r.log.Count("level=WARN"), 1)
}

// clientAs returns a client for a new ACL user with the given rules.
func (r *rig) clientAs(rules string) *dlock.Client {
	args := []any{"acl", "setuser", "app", "on", ">secret", "resetchannels"}
	for rule := range strings.FieldsSeq(rules) {
		args = append(args, rule)
	}
	r.do(args...)
	return r.clientWith(longTTL, &redis.Options{Addr: r.server.Addr, Username: "app", Password: "secret"})
}

func TestRefusedInfoIsTolerated(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.clientAs("~lock:* ~dlock:* &dlock:* +@all -@dangerous")
	reader := locktest.Take(t, client.RWMutex("k").Reader())
	writer := r.enqueue("k", client.Mutex("k"))
	r.awaitListening("k")
	r.awaitQuiet()

	testenv.OK(t, reader.Unlock())
	testenv.OK(t, writer.Lease(t).Unlock())
	testenv.Equal(t, "the log", r.log.String(), "")
}

func TestUserWithoutChannelsPollsAndWarnsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mutex := r.clientAs("~* +@all").Mutex("k")
	holder := locktest.Take(t, mutex)
	for range 3 {
		waiter := r.enqueue("k", mutex)
		testenv.Await(t, "it has warned", func() bool { return r.log.Count("waiters poll") > 0 })
		testenv.OK(t, holder.Unlock())
		holder = waiter.Lease(t)
	}
	testenv.Equal(t, "warnings", r.log.Count("level=WARN"), 1)
}

func TestOneBadKeyFailsOnlyItsOwnOperation(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.clientAs("~lock:ok* ~lock:spoilt ~dlock:* +@all")
	r.do("set", queueOf("lock:spoilt"), "not a queue")
	causes := map[string]string{"denied": "NOPERM", "spoilt": "WRONGTYPE"}

	var callers parallel.Group
	for i := range 300 {
		key := [...]string{"ok" + strconv.Itoa(i), "denied", "spoilt"}[i%3]
		callers.Go(func() {
			err := client.Mutex(key).Do(t.Context(), func(context.Context) error { return nil })
			cause, bad := causes[key]
			if bad != (err != nil) || (bad && !strings.Contains(err.Error(), cause)) {
				t.Errorf("%s: got %v", key, err)
			}
		})
	}
	callers.Wait()
}

func TestWrongPasswordFailsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, "--requirepass", "right")
	for password, cause := range map[string]string{"hunter2": "WRONGPASS", "": "auth"} {
		client := r.clientWith(longTTL, &redis.Options{Addr: r.server.Addr, Password: password})
		err := locktest.Wait(t.Context(), client.Mutex("k")).Err(t)
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.Contains(t, strings.ToLower(err.Error()), strings.ToLower(cause))
		testenv.Equal(t, "the password is shown", strings.Contains(err.Error()+r.log.String(), "hunter2"), false)
	}
}

func TestScriptFlushGoesUnnoticed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mutex := r.client(longTTL).Mutex("k")
	lease := locktest.Take(t, mutex)
	r.do("script", "flush")
	testenv.OK(t, lease.Unlock())
	r.do("script", "flush")
	locktest.WantFree(t, mutex)
}

func TestFullServerRefusesNewLocksButRenewsAndReleases(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.client(shortTTL)
	mutex, reader := locktest.Take(t, client.Mutex("x")), locktest.Take(t, client.RWMutex("s").Reader())
	waiter := r.enqueue("x", client.Mutex("x"))
	r.do("config", "set", "maxmemory", "1")

	// A new lock gets in only if its call is shared with a write that Redis allows.
	err := locktest.Wait(t.Context(), r.client(longTTL).Mutex("new")).Err(t)
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error(), "OOM")

	validUntil := reader.ValidUntil()
	testenv.Await(t, "a TTL has been renewed", func() bool { return reader.ValidUntil().Sub(validUntil) > shortTTL })
	testenv.OK(t, reader.Unlock())
	testenv.OK(t, mutex.Unlock())
	testenv.OK(t, waiter.Lease(t).Unlock())
	testenv.Equal(t, "keys left", len(r.keys()), 0)
}

func TestReplicaIsUnavailable(t *testing.T) {
	t.Parallel()
	r, primary := newRig(t), newRig(t)
	r.do("replicaof", "127.0.0.1", primary.server.Addr[len("127.0.0.1:"):])
	_, err := r.client(longTTL).Mutex("k").TryLock(t.Context())
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error(), "READONLY")
}
