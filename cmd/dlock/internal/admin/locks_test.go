package admin_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/lockconsole/monitor"
	"github.com/go-dlock/dlock/internal/lockview"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func anyLockIsListedInspectedAndRevoked(d *deployment) {
	d.cfg.HasShop = false
	in := d.start()
	testenv.Equal(d, "an empty listing", in.want(http.StatusOK, "GET /locks", ""), `{"locks":[]}`)
	app := locktest.NewClient(d, d.locks.Memory, dlock.Config{Identity: "billing"})
	keys := []string{"a b+c&d=%", "a/../b", "a<script>", "a\xfe", "a\xff"}
	leases := make(map[string]*dlock.Lease)
	for _, key := range append(keys, "b") {
		leases[key] = locktest.Take(d, app.Mutex(key))
	}

	var listed []string
	for cursor, more := "", true; more; more = cursor != "" {
		page := get[lockview.Page](in, "/locks?prefix=a&limit=2&after="+cursor)
		for _, lock := range page.Locks {
			if lock.Bytes != nil {
				lock.Text = string(lock.Bytes)
			}
			listed = append(listed, lock.Text)
		}
		cursor = page.Next
	}
	testenv.Equal(d, "the keys "+strings.Join(listed, " "), slices.Equal(listed, keys), true)

	for _, key := range keys {
		query := "?key=" + url.QueryEscape(key)
		holder := get[lockview.Lock](in, "/locks/inspect"+query).Holders[0]
		testenv.Equal(d, "the holder", holder.Identity == "billing" && holder.Token == leases[key].Token(), true)
		revoke := "POST /locks/revoke" + query + "&claim=" + holder.ID
		in.want(http.StatusNoContent, revoke, "")
		testenv.Receive(d, leases[key].Done())
		testenv.Is(d, leases[key].Unlock(), dlock.ErrRevoked)

		next := locktest.Take(d, app.Mutex(key))
		testenv.Contains(d, in.want(http.StatusConflict, revoke, ""), "not-held")
		testenv.OK(d, next.Unlock())
	}
	testenv.Equal(d, "an idle lock", in.want(http.StatusOK, "GET /locks/inspect?key=idle", ""), `{"key":"idle","holders":[],"waiters":[]}`)
}

func snapshotShowsTheStoreAndItsOutage(d *deployment) {
	in, app := d.start(), locktest.NewClient(d, d.locks.Memory, dlock.Config{Identity: "billing"})
	locktest.Take(d, app.Mutex("a\xff"))
	locktest.Take(d, app.Mutex("hot"))
	locktest.Wait(d.Context(), app.Mutex("hot"))
	testenv.Await(d, "the waiter is queued", func() bool { return len(locktest.Inspect(d, app, "hot").Waiters) == 1 })

	testenv.Contains(d, in.want(http.StatusOK, "GET /snapshot", ""), `"locks":2,"waiters":1,"contended":1`)
	testenv.Equal(d, "the second busiest", get[monitor.Matches](in, "/snapshot/locks?search=BILL&order=waiters&offset=1&limit=1").Locks[0].Text, "a\ufffd")
	testenv.Equal(d, "nodes", len(get[monitor.Graph](in, "/snapshot/graph").Nodes), 3)
	holder := get[monitor.Detail](in, "/snapshot/lock?key=a%FF").Lock.Holders[0]
	in.want(http.StatusNoContent, "POST /locks/revoke?key=a%FF&claim="+holder.ID, "")
	testenv.Equal(d, "it shows as revoked at once", get[monitor.Detail](in, "/snapshot/lock?key=a%FF").Lock.Holders[0].Revoked, true)
	for _, query := range []string{"s?order=size", "s?offset=-1", "s?limit=0", "s?prefix=a", "?key="} {
		in.want(http.StatusUnprocessableEntity, "GET /snapshot/lock"+query, "")
	}
	testenv.Contains(d, in.want(http.StatusOK, "GET /doctor", ""), `"severity":"warning"`, "in memory")

	d.locks.Divert(memtest.Inspect, memtest.Fail(fmt.Errorf("%w: it is on fire", dlock.ErrUnavailable)))
	cutOff := d.start()
	testenv.Contains(d, cutOff.want(http.StatusServiceUnavailable, "GET /snapshot", ""), "store-unavailable", "on fire")
	testenv.Equal(d, "lines in the log", d.log.Count("on fire"), 0)
	testenv.Contains(d, cutOff.want(http.StatusOK, "GET /instance", ""), `"identity":"admin"`, `"shop":true`, `"demo":false`)
}
