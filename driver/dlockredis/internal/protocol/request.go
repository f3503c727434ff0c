package protocol

import "unicode"

// A Verb is the script's letter for an operation.
type Verb byte

// The verbs.
const (
	Acquire   Verb = 'a' // grant the claim, or queue it
	Try       Verb = 't' // grant it, or refuse it
	Poll      Verb = 'p' // renew a waiter, and say whether it has been granted
	Renew     Verb = 'n'
	Release   Verb = 'r'
	Tombstone Verb = 'b' // release, and turn away a late Acquire or Try
	Fence     Verb = 'f' // give a holder the token that follows its record
	Reserve   Verb = 'k' // renew a holder, and draw a token
	Inspect   Verb = 'i'
	Revoke    Verb = 'v'

	ExtendTicket  Verb = 'e' // renew a ticket's holder and set its use; the reply has its token
	ReleaseTicket Verb = 'd'
)

// Removes reports whether the operation takes a claim away.
func (v Verb) Removes() bool { return v == Release || v == Tombstone || v == ReleaseTicket }

// KeepsHold reports whether a holder depends on the operation being on time.
func (v Verb) KeepsHold() bool { return v == Renew || v == ExtendTicket }

// NeedsAcks reports whether a failover must not undo the operation.
func (v Verb) NeedsAcks() bool { return !v.Removes() && v != Inspect }

// NeedsQueue is false if the operation can run on the lock's own key, and so
// while its Cluster slot moves.
func (v Verb) NeedsQueue() bool { return v != Renew && v != Revoke }

// actsByID reports whether the operation is an operator's or a ticket's, who lack the claim's record.
func (v Verb) actsByID() bool {
	return v == Inspect || v == Revoke || v == ExtendTicket || v == ReleaseTicket
}

// A Request is one operation on one claim.
type Request struct {
	Verb   Verb
	Keys   *Keys
	Record Record
}

// letter returns the verb as the script takes it: a capital for an exclusive claim.
func (r *Request) letter() byte {
	if r.Record.isExclusive() {
		return byte(unicode.ToUpper(rune(r.Verb)))
	}
	return byte(r.Verb)
}
