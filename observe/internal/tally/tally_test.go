package tally

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
)

func tableByKey() *Table[int] {
	return NewTable(func(key string) string { return key }, func(string, string) int { return 0 })
}

func TestGroupsThatMakeNoLabelAreOther(t *testing.T) {
	table := tableByKey()
	for want, calls := range map[string][][]string{
		"a":   {{"a"}, {"a", "a"}},
		mixed: {{"a", "b"}, {"", "a"}},
		other: {{""}, {"\xff"}, {strings.Repeat("a", MaxGroupBytes+1)}, nil},
	} {
		for _, keys := range calls {
			testenv.Equal(t, fmt.Sprintf("the group of %q", keys), table.SeriesOf(dlock.Call{Keys: keys}).Group, want)
		}
	}
}

func TestFunctionThatReturnsTheKeyMakesBoundedSeries(t *testing.T) {
	table := tableByKey()
	table.SeriesOf(dlock.Call{Kind: "mutex", Keys: []string{"first"}})
	var callers parallel.Group
	for i := range 10 * MaxGroups {
		callers.Go(func() { table.SeriesOf(dlock.Call{Kind: "mutex", Keys: []string{fmt.Sprint(i)}}) })
	}
	callers.Wait()
	testenv.Equal(t, "series", len(table.All()), MaxGroups+1)
	testenv.Equal(t, "a known group", table.SeriesOf(dlock.Call{Kind: "read", Keys: []string{"first"}}).Group, "first")
	testenv.Equal(t, "a new one", table.SeriesOf(dlock.Call{Kind: "read", Keys: []string{"last"}}).Group, other)
}
