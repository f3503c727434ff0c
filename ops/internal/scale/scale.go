// Package scale raises capacity ahead of a forecast, and on request lowers again what it has raised.
package scale

import (
	"context"
	"errors"
	"math"
	"net/url"
	"strings"
)

// A Target is something with replicas.
type Target interface {
	// String names it without credentials, alike for every copy of dlockops.
	String() string
	// Read returns its state now. Only with marked does that have its mark, which takes more permissions.
	Read(ctx context.Context, marked bool) (State, error)
	// Set changes what Read reported, and leaves a mark on the target, or removes it if that is
	// empty. If another has changed it since, it does nothing and returns errChanged.
	Set(ctx context.Context, from State, capacity int, mark string) error

	queryValues() queryValues
}

var errChanged = errors.New("it was changed meanwhile")

// A State is one reading of a target.
type State struct {
	Setting  string // what would be raised, in words
	Capacity int
	Ceiling  int // the target's own limit

	// Units is what the largest replica counts for in those two, if they count units. It is unknownUnits if only the user can say.
	Units int

	marked bool
	mark   string // see raise

	autoscaler, version string // as the target needs them
}

const (
	noCeiling    = math.MaxInt
	unknownUnits = -1
)

// Parse does no I/O.
func Parse(target string) (Target, error) {
	u, err := url.Parse(target)
	switch {
	case err != nil:
	case u.User != nil:
		return nil, errors.New("--target must not hold credentials; vSphere's go in GOVC_USERNAME and GOVC_PASSWORD")
	case u.Scheme == "k8s":
		return parseDeployment(u)
	case u.Scheme == "asg":
		return parseGroup(u)
	case u.Scheme == "vsphere":
		return parseClones(u)
	}
	return nil, errors.New("--target wants " + strings.Join([]string{deploymentForm, groupForm, clonesForm}, ", or "))
}
