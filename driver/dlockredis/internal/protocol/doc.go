// Package protocol is what dlock stores in Redis and says to it: the names of
// keys, the records of claims, the Lua script, its replies and its messages.
// It does no I/O.
//
// Names, records and messages are the stored format, which releases that run
// side by side must agree on.
package protocol
