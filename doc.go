// Package dlock provides fair, re-entrant, self-renewing, fenced locks for
// services that run as several instances.
//
// A [Client] makes a [Locker], which describes a lock. [Locker.Do] runs a
// function under it:
//
//	err := client.Mutex("stock:42").Do(ctx, func(ctx context.Context) error {
//		return sell(ctx, 42) // ctx ends if the lock is lost
//	})
//
// # Leases
//
// Each acquisition is a [Lease], renewed in the background until it is
// unlocked. If renewal fails for too long, the lease and its work contexts end
// before the store can grant the key to anyone else. Loss is final.
//
// Cancellation never releases a lock, since the work may still be writing. The
// context given to Lock bounds the wait and nothing else.
//
// No lease can stop a paused process from writing late. Where that matters,
// pass [Lease.Token] to the resource, and have it refuse a token lower than the
// highest that it has seen.
//
// # Re-entry
//
// Ownership travels in the context. A call whose context carries a lease on the
// same key, from the same Client, gets a lease of its own without asking the
// store. The store's lock goes when the last of them is unlocked.
//
//	held       asked               result
//	write      write or read       enters; calls that share the context take turns
//	read       read                enters at once
//	read       write               ErrDeadlock
//	a permit   the same semaphore  shares the permit; calls take turns
//	any        another kind        ErrConflict
//	lost       any                 ErrLost
//
// Taking turns does not exclude the holder's own code from goroutines that it
// starts. Calling Lock twice with one context waits on oneself: pass on
// [Lease.Context]. Background work should start from [WithoutLeases].
//
// # Tickets
//
// A lease ends with its process. For a lock that spans requests, [Locker.Ticket]
// returns a string with which any process can extend, release or resume it.
//
// # Operations
//
// Of holders that wait for each other in a cycle, in any processes, the last to
// join gets [ErrDeadlock] after about two seconds. Redlock has no detection.
//
// [Client.List] and [Client.Inspect] show who holds and who waits,
// [Client.Revoke] takes a lock from one holder, and [Client.Diagnose] checks the
// store. An [Observer] hears of every wait and hold.
package dlock
