// Package plan is what a run and its workers agree on.
package plan

import (
	"fmt"
	"time"
)

// TTL is that of every lock, and the restart grace where there is one.
const TTL = 2 * time.Second

// The keys that all workers contend for.
const (
	Mutex     = "mutex"
	ReadWrite = "read-write"
	Semaphore = "semaphore"
	Counter   = "counter"
	Permits   = 3
	Crowded   = "crowded"
)

// Accounts are taken several at a time, and one inside another.
var Accounts = []string{"account:a", "account:b", "account:c"}

// OwnKey is used by no other worker.
func OwnKey(worker, n int) string { return fmt.Sprintf("own:%d:%d", worker, n) }

// A Store says how to reach the locks.
type Store struct {
	Kind         Kind
	Addrs        []string
	URL          string // of a SQL database, with its one address
	Replicas     int
	RestartGrace time.Duration
}

// A Kind is a way to deploy a store.
type Kind string

// The kinds.
const (
	Redis     Kind = "redis"
	Sentinel  Kind = "sentinel"
	Cluster   Kind = "cluster"
	Redlock   Kind = "redlock"
	ZooKeeper Kind = "zookeeper"
	SQL       Kind = "sql"
)

// MasterName is the name under which the sentinel knows its primary.
const MasterName = "locks"

// An Assignment is the argument of one worker process. Workers of the released commit take it too.
type Assignment struct {
	Worker   int // a successor has the same number
	Seed     uint64
	Store    Store
	Proxies  map[string]string // by the address of the server behind each
	Database string
	Rushers  int // goroutines that each take one of many keys, to add to the grants
}

// What a worker prints.
const (
	Started = "started"
	Frozen  = "freezing"
	Idle    = "idle"
)

// What a worker reads, a line each. At the end of its input it closes its client, and exits.
const (
	FreezeBeforeFence = "freeze before the fence"
	FreezeBeforeWrite = "freeze before the write"
	Gather            = "gather a crowd"
	Disperse          = "disperse"
	Rest              = "rest"
)
