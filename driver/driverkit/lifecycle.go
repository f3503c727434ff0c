package driverkit

import "sync"

// A State is what a client knows of one of its claims in the store.
type State uint8

// The states of a claim. [Lifecycle] has the steps between them.
const (
	Absent    State = iota // the store does not have it, and will not
	Uncertain              // the store may have it, because a create failed or went unanswered
	Queued                 // the store has it, and has not been heard to grant it
	Held                   // it was granted, and no removal of ours can have run
	Abandoned              // its client has given it up, and must remove it
	Removing               // a removal was sent, and may have run
)

// A Fate is what became of a request that failed.
type Fate uint8

// The fates of a request.
const (
	NeverRan   Fate = iota
	MayHaveRun      // perhaps in part, but it will do no more
	MayYetRun       // it may have run, or may still be on its way
)

// A Withdrawer is a request that may not have been sent yet.
type Withdrawer interface {
	// Withdraw reports whether it stopped the request from ever being sent.
	Withdraw() bool
}

// A Lifecycle is the state machine of a claim, from its first send to its
// tombstone. It lets a release remove all that the store may hold, send nothing
// when there is nothing, and tell a lost lease from a repeated release.
//
//	event          from                     to
//	Created        Absent, Uncertain        as the store says
//	CreateFailed   Absent                   Uncertain, unless it never ran
//	Granted        Uncertain, Queued        Held
//	Abandon        Uncertain, Queued, Held  Abandoned
//	BeginRemoval   any but Absent           Removing
//	RemovalFailed  Removing                 Held again, if it was and nothing ran
//	Removed        Removing                 Absent
//
// While a copy of a create may yet run, the claim is never Absent, and its
// removal must leave a tombstone: a mark that turns the copy away.
//
// The zero value is Absent. It is safe for concurrent use.
type Lifecycle struct {
	mu         sync.Mutex
	state      State
	lateCreate bool // a copy of a create may yet run

	creating  Withdrawer    // the create that has no result yet
	postponed []func(error) // the releases that wait for that result
}

// State returns the claim's state.
func (l *Lifecycle) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// MayBeRecreated reports whether a copy of a create may yet run.
func (l *Lifecycle) MayBeRecreated() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lateCreate
}

// Creating records that a create is about to be sent. A backend that never
// releases while one is out need not call it.
func (l *Lifecycle) Creating(create Withdrawer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.creating = create
}

// Created records the store's answer to a create: Queued, Held, Absent if it was
// refused, or Abandoned if what an earlier copy made is of no use. resent means
// that such a copy went unanswered. It returns the releases that were postponed,
// which the caller must start again.
func (l *Lifecycle) Created(answer State, resent bool) (postponed []func(error)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = answer
	return l.endCreate(resent)
}

// CreateFailed is like Created, for a create that got no answer.
func (l *Lifecycle) CreateFailed(fate Fate) (postponed []func(error)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == Absent && fate == MayHaveRun {
		l.state = Uncertain
	}
	return l.endCreate(fate == MayYetRun)
}

func (l *Lifecycle) endCreate(copyMayYetRun bool) (postponed []func(error)) {
	l.lateCreate = l.lateCreate || copyMayYetRun
	if l.state == Absent && l.lateCreate {
		l.state = Uncertain
	}
	postponed, l.postponed, l.creating = l.postponed, nil, nil
	return postponed
}

// Granted records a grant that was learnt of in another way than by Created.
func (l *Lifecycle) Granted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == Uncertain || l.state == Queued {
		l.state = Held
	}
}

// Abandon gives the claim up, so that no later news of a grant counts.
func (l *Lifecycle) Abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state != Absent && l.state != Removing {
		l.state = Abandoned
	}
}

// Postpone keeps a release until the create that is out has its result, and
// reports whether it had to. Sent now on another connection, the release could
// arrive first, and the claim would then be made with nobody left to remove it.
func (l *Lifecycle) Postpone(release func(error)) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.creating == nil || l.creating.Withdraw() {
		l.creating = nil
		return false
	}
	l.postponed = append(l.postponed, release)
	return true
}

// A Removal is one attempt to take a claim out of the store.
type Removal struct {
	Tombstone bool // it must leave one
	wasHeld   bool
}

// BeginRemoval reports false if there is nothing to remove. Otherwise the caller
// sends the request, and then calls Removed or RemovalFailed.
func (l *Lifecycle) BeginRemoval() (r Removal, needed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == Absent {
		return r, false
	}
	r = Removal{Tombstone: l.lateCreate, wasHeld: l.state == Held}
	l.state = Removing
	return r, true
}

// Removed records that the claim has gone, and whether r may be what removed it.
// lost means that it was held, and went by no doing of ours.
func (l *Lifecycle) Removed(r Removal, found bool) (lost bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state, l.lateCreate = Absent, false
	return r.wasHeld && !found
}

// RemovalFailed records that r got no answer.
func (l *Lifecycle) RemovalFailed(r Removal, fate Fate) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == Removing && r.wasHeld && fate == NeverRan {
		l.state = Held // so that the next attempt can still find it lost
	}
}
