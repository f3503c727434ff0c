package guardtest

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
	"github.com/go-dlock/dlock/middleware/problem"
)

func TestDoubleClickRunsOnce(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.debounce(2*time.Second))
		r.post("a").is(http.StatusOK, "run 1")
		time.Sleep(1999 * time.Millisecond)
		r.post("a").is(http.StatusOK, "run 1").has(replayed, "true")
		time.Sleep(time.Millisecond)
		r.post("a").is(http.StatusOK, "run 2")
		r.post("a", "Peer: 192.0.2.9:1").is(http.StatusOK, "run 3")
		r.post("a").is(http.StatusOK, "run 2")
		r.serve(newRequest("POST /orders?n=2", "a")).is(http.StatusOK, "run 4")
		r.post("b").is(http.StatusOK, "run 5")

		form := func(boundary, value string) answer {
			return r.post(fmt.Sprintf("--%s\r\nContent-Disposition: form-data; name=n\r\n\r\n%s\r\n--%[1]s--\r\n", boundary, value),
				"Content-Type: multipart/form-data; boundary="+boundary)
		}
		form("one", "1").is(http.StatusOK, "run 6")
		form("other", "1").is(http.StatusOK, "run 6")
		form("other", "2").is(http.StatusOK, "run 7")
	})
}

func TestOnlyTheLatestRequestIsARepeat(t *testing.T) {
	for name, off := range map[string][2]string{
		"body": {"PUT /light", "off"}, "query": {"PUT /light?off", "on"}, "method": {"DELETE /light", "on"}, "path": {"PUT /dark", "on"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.mount(nil, r.debounce(3*time.Second))
				for i, request := range [][2]string{{"PUT /light", "on"}, off, {"PUT /light", "on"}, off} {
					for range 2 {
						r.serve(newRequest(request[0], request[1])).is(http.StatusOK, fmt.Sprint("run ", i+1))
					}
				}
			})
		})
	}
}

func TestRequestThatWasOvertakenWhileItRanIsNotReplayed(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(http.ResponseWriter, *http.Request) {
			if r.runs.Load() == 1 {
				r.post("off").is(http.StatusOK, "")
				time.Sleep(time.Minute)
				r.post("on").isProblem(http.StatusConflict, problem.TypeInFlight)
			}
		}, r.debounce(time.Second))
		r.post("on")
		r.post("on").has(replayed)
		testenv.Equal(r, "runs", r.runs.Load(), 3)
	})
}

func TestRepeatsCanBeRefused(t *testing.T) {
	run(t, func(r *rig) {
		refusing := option{dlockgin.WithRepeatsRefused(), dlockhttp.WithRepeatsRefused()}
		r.mount(func(http.ResponseWriter, *http.Request) {
			r.post("a").isProblem(http.StatusConflict, problem.TypeRepeated).has("Retry-After")
		}, r.debounce(time.Second, refusing))
		r.post("a").is(http.StatusOK, "")
		r.post("a").isProblem(http.StatusConflict, problem.TypeRepeated)
		time.Sleep(time.Second)
		r.post("a").is(http.StatusOK, "")

		r.mount(nil, r.idempotent(r.store(), refusing))
		r.post("a", key).is(http.StatusOK, "run 3")
		r.post("a", key).is(http.StatusOK, "run 3")
	})
}
