//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis"
	"github.com/go-dlock/dlock/internal/lockview"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// dlock runs a command against the fixture's server, and returns its output.
func (f *fixture) dlock(status int, args ...string) string {
	f.Helper()
	cmd := command(f.T, f.dir, args...)
	cmd.Env = append(cmd.Env, "DLOCK_BACKEND="+f.server.URL())
	p := launch(f.T, cmd)
	wantExit(f.T, p, status)
	return p.Output.String()
}

func (f *fixture) named(identity string) *dlock.Client {
	backend, err := dlockredis.New(f.rdb, nil)
	testenv.OK(f, err)
	return locktest.NewClient(f, backend, dlock.Config{Identity: identity, TTL: time.Hour})
}

func (f *fixture) awaitWaiters(key string, n int) {
	testenv.Await(f, "they wait", func() bool { return len(locktest.Inspect(f, f.client, key).Waiters) == n })
}

var (
	varying = regexp.MustCompile(`\b([0-9a-f]{32}|\d{16}|(\d[\d.]*(h|ms|m|s))+)\b`)
	gaps    = regexp.MustCompile(` {2,}`)
)

// wantTable compares output with lines in which "|" parts the cells, and "~"
// stands for an id, a token or a time.
func wantTable(t *testing.T, output string, lines ...string) {
	t.Helper()
	testenv.Equal(t, "the table", gaps.ReplaceAllString(varying.ReplaceAllString(output, "~"), "|"), strings.Join(lines, "\n")+"\n")
}

func TestLsAndInspectShowWhoHoldsAndWhoWaits(t *testing.T) {
	f := newFixture(t)
	testenv.Contains(t, f.dlock(0, "ls"), "no lock is in use")
	testenv.Contains(t, f.dlock(0, "inspect", "k"), "nobody holds k")
	testenv.Contains(t, f.dlock(0, "inspect", "lock:k"), "leave out the prefix")

	ann, bob := f.named("ann"), f.named("bob")
	locktest.Take(t, ann.Mutex("订单:1", dlock.WithLabels(map[string]string{"job": "night run"})))
	permit := locktest.Take(t, bob.Semaphore("pool", 3))
	locktest.Take(t, ann.Semaphore("pool", 3))
	locktest.Wait(permit.Context(t.Context()), bob.Mutex("订单:1"))
	f.awaitWaiters("订单:1", 1)
	testenv.OK(t, f.rdb.Set(t.Context(), "lock:legacy", "secret", 0).Err())

	listing := f.dlock(0, "ls")
	wantTable(t, listing, "KEY|MODE|HOLDER|AGE|TIME LEFT|WAITERS|NOTES",
		"legacy|-|(foreign)|-|-|0", "pool|counted/3|bob +1|~|~|0", "订单:1|exclusive|ann|~|~|1")
	for line := range strings.Lines(listing) {
		testenv.Equal(t, "the second column of "+line, runewidth.StringWidth(line[:gaps.FindStringIndex(line)[1]]), 8)
	}
	wantTable(t, f.dlock(0, "inspect", "订单:1"), "ROLE|CLAIM|IDENTITY|MODE|TOKEN|AGE|TIME LEFT|NOTES",
		`holder|~|ann|exclusive|~|~|~|job="night run"`, "waiter 1|~|bob|exclusive|-|~|~|holds pool")

	cursor := regexp.MustCompile(`--after (\S+),`).FindStringSubmatch(f.dlock(0, "ls", "--limit", "2"))[1]
	var page lockview.Page
	testenv.OK(t, json.Unmarshal([]byte(f.dlock(0, "ls", "--json", "--after", cursor)), &page))
	testenv.Equal(t, "the last page", fmt.Sprintln(len(page.Locks), page.Locks[0].Text, page.Locks[0].Waiters[0].Holds[0].Text), "1 订单:1 pool\n")

	f.server.Kill()
	testenv.Contains(t, f.dlock(69, "ls"), "dlock doctor")
}

func TestNamesNeverReachTheTerminalRaw(t *testing.T) {
	f := newFixture(t)
	const nasty = "\x1b]0;x\a\r\u009b\u202e\x7f\U000e0001\"] --> $(id)`\x00\xff"
	client := f.named(nasty)
	for range 2 {
		locktest.Take(t, client.RWMutex(nasty, dlock.WithLabels(map[string]string{nasty: nasty})).Reader())
	}
	locktest.Take(t, client.Mutex("plain:1"))
	locktest.Wait(t.Context(), client.Mutex(nasty))
	f.awaitWaiters(nasty, 1)
	quoted, id := strconv.Quote(nasty), locktest.Inspect(t, client, nasty).Holders[0].ID

	for _, output := range []string{
		f.dlock(0, "ls"), f.dlock(0, "ls", "--json"), f.dlock(0, "graph"), f.dlock(0, "graph", "--json"),
		f.dlock(0, "inspect", "--quoted", quoted), f.dlock(0, "inspect", "--json", "--quoted", quoted),
		f.dlock(1, "revoke", "--yes", "--quoted", quoted), f.dlock(0, "revoke", "--yes", "--claim", id, "--quoted", quoted),
		f.dlock(64, "ls", "--\x1b[2J"),
	} {
		testenv.Equal(t, fmt.Sprintf("%q has a control", output), strings.ContainsFunc(output, func(c rune) bool { return c != '\n' && !strconv.IsPrint(c) }), false)
	}
	testenv.Contains(t, f.dlock(0, "ls"), quoted)
	testenv.Equal(t, "arrows", strings.Count(f.dlock(0, "graph"), "-->"), 2)

	var lock lockview.Lock
	testenv.OK(t, json.Unmarshal([]byte(f.dlock(0, "inspect", "--json", "--quoted", quoted)), &lock))
	testenv.Equal(t, "the key", string(lock.Bytes), nasty)
	testenv.Equal(t, "the identity", lock.Holders[0].Identity, strings.ToValidUTF8(nasty, "\uFFFD"))

	completions, _, _ := strings.Cut(f.dlock(0, "__complete", "revoke", ""), ":4")
	testenv.Equal(t, "completions", completions, "plain:1\n")
	testenv.Contains(t, f.dlock(0, "__complete", "revoke", "plain:1", "--claim", ""), locktest.Inspect(t, client, "plain:1").Holders[0].ID)
}

func TestRevokeRefusesWhatIsNotOneHolder(t *testing.T) {
	f := newFixture(t)
	first, second := locktest.Take(t, f.client.RWMutex("k").Reader()), locktest.Take(t, f.client.RWMutex("k").Reader())
	locktest.Wait(t.Context(), f.client.Mutex("k"))
	f.awaitWaiters("k", 1)
	lock := locktest.Inspect(t, f.client, "k")
	testenv.OK(t, f.rdb.Set(t.Context(), "lock:legacy", "secret", 0).Err())

	testenv.Contains(t, f.dlock(1, "revoke", "-y", "k"), "--claim", lock.Holders[0].ID, lock.Holders[1].ID)
	testenv.Contains(t, f.dlock(1, "revoke", "-y", "--claim", lock.Waiters[0].ID, "k"), "only waits")
	testenv.Contains(t, f.dlock(1, "revoke", "-y", "--claim", "stale", "k"), "does not hold")
	testenv.Contains(t, f.dlock(1, "revoke", "-y", "idle"), "nobody holds")
	testenv.Contains(t, f.dlock(1, "revoke", "-y", "legacy"), "did not write")

	testenv.Contains(t, f.dlock(0, "revoke", "-y", "--json", "--claim", lock.Holders[1].ID, "k"), lock.Holders[1].ID, `"revoked": true`)
	testenv.Receive(t, second.Done())
	testenv.OK(t, first.Err())
	testenv.Contains(t, f.dlock(0, "ls", "k"), "revoked")
}

func TestRevokeAsksAndSparesAHolderThatCameMeanwhile(t *testing.T) {
	f := newFixture(t)
	lease := locktest.Take(t, f.named("ann").Mutex("k"))
	s := f.onTerminal(`for i in 1 2 3; do "$DLOCK" revoke k; echo "try $i ended $?"; done`)
	answer := func(try int, keys string, status int) {
		testenv.Await(t, "it asks", func() bool { return s.screen.Count("[y/N]") == try })
		if try == 2 {
			testenv.OK(t, lease.Unlock())
			lease = locktest.Take(t, f.named("bob").Mutex("k"))
		}
		s.press(keys)
		s.await(fmt.Sprintf("try %d ended %d", try, status))
	}
	answer(1, "\n", 1)
	answer(2, "y\n", 1)
	testenv.Equal(t, "revoked", locktest.Inspect(t, f.client, "k").Holders[0].Revoked, false)
	answer(3, " Yes\n", 0)
	s.await("Revoked. bob loses k when it lets go")
	testenv.Receive(t, lease.Done())
}

// noDeadlockSearch keeps a deadlock in place: its clients record their waits, and find nothing.
type noDeadlockSearch struct{ *dlockredis.Backend }

func (noDeadlockSearch) Inspect(context.Context, []string) ([]driver.LockInfo, error) {
	return nil, driver.ErrUnavailable
}

func TestGraphMarksADeadlock(t *testing.T) {
	f := newFixture(t)
	testenv.Contains(t, f.dlock(0, "graph"), "flowchart LR", "Nobody waits")
	holding := func(identity, key string) (*dlock.Client, context.Context) {
		backend, err := dlockredis.New(f.rdb, nil)
		testenv.OK(t, err)
		client := locktest.NewClient(t, noDeadlockSearch{backend}, dlock.Config{Identity: identity})
		return client, locktest.Take(t, client.Mutex(key)).Context(t.Context())
	}
	ann, workA := holding("ann", "a")
	bob, workB := holding("bob", "b")
	cy, _ := holding("cy", "unwanted")
	locktest.Wait(workA, ann.Mutex("b"))
	locktest.Wait(workB, bob.Mutex("a"))
	f.awaitWaiters("a", 1)
	f.awaitWaiters("b", 1)
	locktest.Wait(t.Context(), cy.Mutex("b"))
	locktest.Wait(t.Context(), cy.Mutex("b"))
	f.awaitWaiters("b", 3)

	testenv.Equal(t, "the graph", varying.ReplaceAllString(f.dlock(0, "graph"), "~"), `flowchart LR
  n1(["a"])
  n2["ann"]
  n3["bob"]
  n4(["b"])
  n5["cy"]
  n1 ==>|"held ~, deadlocked"| n2
  n3 ==>|"waits ~, deadlocked"| n1
  n4 ==>|"held ~, deadlocked"| n3
  n2 ==>|"waits ~, deadlocked"| n4
  n5 -->|"waits ~, 2 calls"| n4
`)
	testenv.Equal(t, "deadlocked edges", strings.Count(f.dlock(0, "graph", "--json"), `"deadlocked": true`), 4)
}

func TestDoctorFailsOnlyOnADanger(t *testing.T) {
	f := newFixture(t)
	testenv.Contains(t, f.dlock(0, "doctor"), "0 dangers and", "restart_grace=")
	testenv.OK(t, f.rdb.Do(t.Context(), "config", "set", "maxmemory", "1gb").Err())
	testenv.OK(t, f.rdb.Do(t.Context(), "config", "set", "maxmemory-policy", "allkeys-lru").Err())
	testenv.Contains(t, f.dlock(1, "doctor"), "1 danger and", "eviction: set maxmemory-policy to noeviction")
	testenv.Contains(t, f.dlock(1, "doctor", "--json"), `"severity": "danger"`, `"fix": "set maxmemory-policy`)

	output := f.dlock(1, "doctor", "--backend", "redis://ghost:hunter2@"+f.server.Addr)
	testenv.Contains(t, output, "the right user and password")
	testenv.Equal(t, "the password is shown", strings.Contains(output, "hunter2"), false)
}
