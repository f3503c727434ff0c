package cost

import (
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/ops/internal/bill"
)

// maxSampled bounds the charges that are remembered.
const maxSampled = 1 << 16

// repeats finds charges that come twice. Of a large bill it keeps only a sample, chosen by their hashes, so that it has both copies or neither.
type repeats struct {
	seen   map[uint64]sighting
	halved int               // how often the sample has been
	counts map[[2]string]int // by the two files
}

type sighting struct {
	file string
	row  uint64
}

var seed = maphash.MakeSeed()

// see takes a charge for a repeat if another file has its like, or its own file has the very same row.
func (r *repeats) see(file string, c bill.Charge, row []string) {
	if c.Amount.IsZero() {
		return
	}
	type essence struct {
		provider, account, resource, sku, description, amount string
		start, end                                            int64
	}
	hash := maphash.Comparable(seed, essence{c.Provider, c.Account, c.Resource, c.SKU + c.Service, c.Description, c.Amount.String(), c.Start.Unix(), c.End.Unix()})
	if hash > math.MaxUint64>>r.halved {
		return
	}
	now := sighting{file, maphash.String(seed, strings.Join(row, "\x00"))}
	if earlier, isSeen := r.seen[hash]; !isSeen {
		r.seen[hash] = now
	} else if earlier.file != file || earlier == now {
		r.counts[[2]string{earlier.file, file}] += 1 << r.halved
	}
	if len(r.seen) > maxSampled {
		r.halved++
		maps.DeleteFunc(r.seen, func(hash uint64, _ sighting) bool { return hash > math.MaxUint64>>r.halved })
	}
}

func (r *repeats) notes() []string {
	notes := []string{}
	for files, count := range r.counts {
		where, about := "in both "+display.Word(files[0])+" and "+display.Word(files[1]), ""
		if files[0] == files[1] {
			where = "twice in " + display.Word(files[0])
		}
		if r.halved > 0 {
			about = "about "
		}
		notes = append(notes, fmt.Sprintf("Warning: the totals may be too high. The same charges are %s: %s%s.", where, about, display.Count(count, "row")))
	}
	slices.Sort(notes)
	return notes
}
