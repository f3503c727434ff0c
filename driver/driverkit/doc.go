// Package driverkit has what a backend on a network needs, beside the contract in
// package driver. docs/writing-a-backend.md shows how they fit together.
//
//   - [Batcher] gathers concurrent operations into shared calls.
//   - [Lifecycle] tracks what the store may hold for a claim, from its first
//     send to its tombstone.
//   - [Metadata] is the JSON that is stored with a claim.
//   - [Report] and [Rehearse] make up a diagnosis.
package driverkit
