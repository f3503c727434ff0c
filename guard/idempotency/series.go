package idempotency

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/go-dlock/dlock/guard/internal/state"
)

// seriesMargin lets a series outlast the results of its earlier keys, which may
// have ended later or have a longer retention.
const seriesMargin = time.Hour

// A series has a record of its own, "dlock1 <attempt's ID> <random> <its retention in ms>", which names its latest key.
type series struct {
	table     state.Table
	mark      state.Change // makes our key the latest
	ourKey    string       // how the record begins if it is
	retention time.Duration
}

func (s *Store) newSeries(name, id string, retention time.Duration) *series {
	ourKey := recordVersion + " " + id + " "
	ours := fmt.Sprint(ourKey, rand.Text(), " ", retention.Milliseconds()+1)
	return &series{s.table, state.Change{
		Key: state.Key("series", s.cfg.Namespace, name), Ours: ours, OrAbsent: true, Value: ours, TTL: retention + seriesMargin,
	}, ourKey, retention}
}

// follow makes our key the latest, once create has been applied or has found a
// finished record. It replaces that record if another key has run since. Its
// results are those of applying create.
func (s *series) follow(ctx context.Context, create state.Change, finished string) (applied bool, found string, err error) {
	mark := s.mark
	mark.Always = finished == ""
	applied, latest, err := s.table.Apply(ctx, mark)
	if err != nil || applied {
		return finished == "", finished, err
	}
	if rest, isLatest := strings.CutPrefix(latest, s.ourKey); isLatest {
		_ = state.Cut(ctx, s.table, create, finished, statedTTL(rest)) // or it would hold back a request that is no repeat
		return false, finished, nil
	}
	create.Ours = finished
	if applied, found, err := s.table.Apply(ctx, create); !applied && found != create.Value {
		return false, found, err
	}

	// The series moves only under the running record, so that a failure in
	// between cannot make an earlier result pass for the latest.
	mark.Ours = latest
	_, latest, err = s.table.Apply(ctx, mark)
	if latest != mark.Value && strings.HasPrefix(latest, s.ourKey) {
		// A twin of this request has run since we looked, and the record that we replaced was its result.
		_, _, err = s.table.Apply(ctx, state.Change{Key: create.Key, Ours: create.Value, Value: finished, TTL: s.retention})
		return false, finished, err
	}
	return true, "", err
}
