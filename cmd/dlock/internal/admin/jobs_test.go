package admin_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// runJob returns how a run ended.
func (in instance) runJob(name string) string {
	in.Helper()
	run := decode[model.Run](in, in.want(http.StatusAccepted, "POST /jobs/"+name+"/runs", ""))
	testenv.Await(in, "the run has ended", func() bool {
		run = get[api.Page[model.Run]](in, "/jobs/"+name+"/runs?limit=1").Items[0]
		return run.Status != model.RunRunning
	})
	return fmt.Sprint(run.Status, ": ", run.Report)
}

func scheduledTimeRunsOnce(d *deployment) {
	var err error
	d.cfg.Shop.WarmCache, err = shop.ParseSchedule("@every 1s")
	testenv.OK(d, err)
	instances := []instance{d.start(), d.start(), d.start()}
	awaitRuns := func(in instance, n int) (runs []model.Run) {
		testenv.Await(d, "it has run", func() bool {
			time.Sleep(100 * time.Millisecond)
			runs = list[model.Run](in, "/jobs/warm_cache/runs?limit=2&")
			return len(runs) >= n
		})
		return runs
	}
	before := len(awaitRuns(instances[0], 2))
	instances[0].stop()
	instances[1].stop()
	times := make(map[int64]bool)
	runs := awaitRuns(instances[2], before+2)
	for _, run := range runs {
		times[run.ScheduledAt.UTC().Unix()] = true
	}
	testenv.Equal(d, "distinct seconds", len(times), len(runs))

	jobs := get[api.Page[model.Job]](instances[2], "/jobs").Items
	testenv.Equal(d, "the jobs", fmt.Sprintln(jobs[0].Schedule, jobs[0].Next, jobs[1].Next > 0, jobs[1].Latest.StartedBy), "off 0 true (schedule)\n")
}

func (d *deployment) age(table, columns string, by time.Duration) {
	for column := range strings.FieldsSeq(columns) {
		d.sql(fmt.Sprintf("UPDATE %s SET %s = %[2]s - %d", table, column, by.Milliseconds()))
	}
}

func jobsDoTheirWork(d *deployment) {
	in := d.withRedis().shop()
	testenv.Equal(d, "warming", in.runJob("warm_cache"), "succeeded: entries rebuilt: 2")
	testenv.Equal(d, "warming again", in.runJob("warm_cache"), "succeeded: entries rebuilt: 0")

	unpaid, paid := in.buy(oneTea), in.buy(oneTea)
	in.want(http.StatusOK, "POST /orders/"+paid.ID+"/pay", "")
	d.age("dlock_orders", "created_at updated_at", time.Hour)
	in.buy(oneTea)
	for _, step := range [][2]int{{0, 0}, {61, 0}, {59, 1}, {59, 0}} {
		in.want(http.StatusOK, "PATCH /settings", fmt.Sprintf(`{"unpaid_order_minutes":%d}`, step[0]))
		testenv.Equal(d, "cancelling", in.runJob("cancel_unpaid"), fmt.Sprint("succeeded: orders cancelled: ", step[1]))
	}
	testenv.Equal(d, "its status", get[model.Order](in, "/orders/"+unpaid.ID).Status, model.Cancelled)
	in.wantStock(3, 2)

	testenv.Equal(d, "pruning", in.runJob("prune"), "succeeded: deleted 0 orders, 0 runs, 0 audit entries and 0 fences")
	entries := d.count("SELECT COUNT(*) FROM dlock_audit")
	d.age("dlock_orders", "created_at updated_at", 31*24*time.Hour)
	d.age("dlock_runs", "started_at", 31*24*time.Hour)
	d.age("dlock_audit", "created_at", 366*24*time.Hour)
	d.sql("UPDATE dlock_fences SET used_at = 0")
	testenv.Equal(d, "pruning", in.runJob("prune"), fmt.Sprintf("succeeded: deleted 1 orders, 7 runs, %d audit entries and 5 fences", entries))
	testenv.Equal(d, "orders and their items", d.count("SELECT COUNT(*) FROM dlock_orders")+d.count("SELECT COUNT(*) FROM dlock_order_items"), 4)
	in.buy(oneTea)
	in.wantStock(2, 2)
}

func paymentAndTheJobNeverBothWin(d *deployment) {
	in := d.start()
	in.restock(40, 2)
	var ids []string
	for range 40 {
		ids = append(ids, in.buy(oneTea).ID)
	}
	d.age("dlock_orders", "created_at updated_at", time.Hour)
	slices.Reverse(ids) // so that they meet
	var paid int64
	race(2, func(i int) {
		if i == 0 {
			in.runJob("cancel_unpaid")
			return
		}
		for _, id := range ids {
			if in.send("POST /orders/"+id+"/pay", "").Code == http.StatusOK {
				paid++
			}
		}
	})
	testenv.Equal(d, "paid", d.count("SELECT COUNT(*) FROM dlock_orders WHERE status = 'paid'"), paid)
	in.wantStock(40-paid, 2)
}

func runsDoNotOverlapAndFailuresAreKept(d *deployment) {
	in := d.shop()
	d.sql("ALTER TABLE dlock_orders RENAME TO elsewhere")
	testenv.Contains(d, in.runJob("cancel_unpaid"), "failed: ", "dlock_orders")

	running := locktest.Wait(d.Context(), locktest.NewClient(d, d.locks.Memory, dlock.Config{}).Mutex("job:cancel_unpaid")).Lease(d)
	d.sql("UPDATE dlock_runs SET status = 'running'") // as an instance that is about to die leaves it
	testenv.Contains(d, in.want(http.StatusConflict, "POST /jobs/cancel_unpaid/runs", ""), "running already")
	testenv.OK(d, running.Unlock())
	in.runJob("cancel_unpaid")
	testenv.Equal(d, "the earlier run", list[model.Run](in, "/jobs/cancel_unpaid/runs?")[1].Status, model.RunInterrupted)
}

func settingsAreUnderTheReadWriteLock(d *deployment) {
	instances := []instance{d.start(), d.start()}
	other := locktest.NewClient(d, d.locks.Memory, dlock.Config{})
	reader := locktest.Take(d, other.RWMutex(shop.SettingsKey).Reader())
	get[model.Settings](instances[0], "/settings")
	instances[0].want(http.StatusConflict, "PATCH /settings", `{"audit_days":1}`)
	testenv.OK(d, reader.Unlock())

	race(3, func(i int) {
		instances[i%2].want(http.StatusOK, "PATCH /settings", fmt.Sprintf(`{%q:7}`, []string{"unpaid_order_minutes", "history_days", "audit_days"}[i]))
	})
	testenv.Equal(d, "the settings", get[model.Settings](instances[1], "/settings"), model.Settings{UnpaidMinutes: 7, HistoryDays: 7, AuditDays: 7})
}
