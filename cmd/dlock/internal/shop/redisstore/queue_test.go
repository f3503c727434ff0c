package redisstore

import (
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

func push(t *testing.T, q *Queue, ids ...string) {
	for _, id := range ids {
		testenv.OK(t, q.Push(t.Context(), model.Message{ID: id, Payload: "payload " + id}, 3))
	}
}

func wantNext(t *testing.T, q *Queue, want string) []model.Message {
	t.Helper()
	messages, err := q.Next(t.Context(), 2)
	testenv.OK(t, err)
	var got []string
	for _, m := range messages {
		testenv.Equal(t, "its payload", m.Payload, "payload "+m.ID)
		got = append(got, m.ID)
	}
	testenv.Equal(t, "the next", fmt.Sprint(got), want)
	return messages
}

func TestWhatADeadWorkerLeftComesFirst(t *testing.T) {
	front, _ := redistest.StartAwkward(t)
	for _, addr := range []string{redistest.Start(t).Addr, redistest.StartOneNodeCluster(t).Addr, front.Addr} {
		for _, shop := range []string{"a", "b", "c", "d"} { // whose keys the proxy spreads differently
			whatADeadWorkerLeftComesFirst(t, redistest.Connect(t, &redis.Options{Addr: addr}), shop)
		}
	}
}

func whatADeadWorkerLeftComesFirst(t *testing.T, rdb *redis.Client, shop string) {
	dead, successor := NewQueue(rdb, shop), NewQueue(rdb, shop)
	push(t, dead, "a", "b", "c")
	testenv.Is(t, dead.Push(t.Context(), model.Message{ID: "a"}, 3), api.ErrExists)
	testenv.Is(t, dead.Push(t.Context(), model.Message{ID: "d"}, 3), model.ErrQueueFull)
	testenv.OK(t, dead.Remove(t.Context(), wantNext(t, dead, "[a b]")[0]))

	left := wantNext(t, successor, "[b]")[0]
	left.Failure = "it is bad"
	testenv.OK(t, successor.MarkDead(t.Context(), left))
	letters, err := successor.DeadLetters(t.Context(), 10)
	testenv.OK(t, err)
	testenv.Equal(t, "dead letters", fmt.Sprint(letters), fmt.Sprint([]model.Message{{ID: "b", Payload: "payload b", Failure: "it is bad"}}))
	testenv.OK(t, successor.Requeue(t.Context(), "b"))
	testenv.OK(t, successor.Requeue(t.Context(), "b"))
	for _, m := range wantNext(t, successor, "[c b]") {
		testenv.OK(t, successor.Remove(t.Context(), m))
	}
	wantNext(t, successor, "[]")
	wantNext(t, NewQueue(rdb, "another shop"), "[]")
}

func TestQueueOutlivesARestartAsRedisIsSetUp(t *testing.T) {
	for _, settings := range [][]string{{"--appendonly", "yes", "--appendfsync", "always"}, nil} {
		server := redistest.Start(t, settings...)
		q := NewQueue(server.Client(t), "shop")
		push(t, q, "a")
		wantNext(t, q, "[a]")
		server.Restart(t)
		testenv.Await(t, "it has loaded", func() bool { return Ping(t.Context(), q.rdb) == nil })
		push(t, q, "b")
		if settings != nil {
			testenv.OK(t, q.Remove(t.Context(), wantNext(t, q, "[a]")[0]))
		}
		wantNext(t, q, "[b]")
	}
}
