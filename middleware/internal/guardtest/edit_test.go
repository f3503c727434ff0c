package guardtest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
	"github.com/go-dlock/dlock/middleware/problem"
)

const editTTL = time.Minute

func userOf(r *http.Request) string { return r.Header.Get("User") }

var (
	named = option{dlockgin.WithEditor(func(c *gin.Context) string { return userOf(c.Request) }), dlockhttp.WithEditor(userOf)}

	bossTakesOver = option{
		dlockgin.WithTakeOver(func(c *gin.Context, _ dlock.ClaimInfo) bool { return userOf(c.Request) == "boss" }),
		dlockhttp.WithTakeOver(func(r *http.Request, _ dlock.ClaimInfo) bool { return userOf(r) == "boss" }),
	}
	ticketInForm = option{
		dlockgin.WithTicket(func(c *gin.Context) string { return c.PostForm("ticket") }),
		dlockhttp.WithTicket(func(r *http.Request) string { return r.PostFormValue("ticket") }),
	}
)

// An editing is two instances of an app, which take turns at its requests.
type editing struct {
	*rig
	store    *memtest.Store
	operator *dlock.Client
	saving   time.Duration
}

func (r *rig) editing(opts ...option) *editing {
	e := &editing{rig: r, store: memtest.NewStore()}
	e.operator = locktest.NewClient(r, e.store.Memory, dlock.Config{})
	instances, next := []http.Handler{e.instance(opts), e.instance(opts)}, make(chan int, 1)
	next <- 0
	r.router = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		i := <-next
		next <- 1 - i
		instances[i].ServeHTTP(w, req)
	})
	return e
}

func (e *editing) instance(opts []option) http.Handler {
	client := locktest.NewClient(e, e.store, dlock.Config{Logger: e.log.Logger()})
	save := func(w http.ResponseWriter, req *http.Request) {
		lease, _ := dlock.FromContext(req.Context(), "article:"+strings.TrimPrefix(req.URL.Path, "/"))
		time.Sleep(e.saving)
		e.runs.Add(1)
		body, _ := io.ReadAll(req.Body)
		_, _ = fmt.Fprint(w, lease.Token(), string(body))
	}
	forGin, forHTTP := e.split(opts)
	if e.onGin {
		edit, engine := dlockgin.NewEditLock(client, dlockgin.Param("article:", "id"), editTTL, forGin...), gin.New()
		engine.POST("/:id/lock", edit.Take).POST("/:id/lock/renew", edit.Renew).POST("/:id/lock/release", edit.Release)
		engine.PUT("/:id", edit.Require, gin.WrapF(save))
		return engine
	}
	edit, mux := dlockhttp.NewEditLock(client, dlockhttp.Param("article:", "id"), editTTL, forHTTP...), http.NewServeMux()
	mux.HandleFunc("POST /{id}/lock", edit.Take)
	mux.HandleFunc("POST /{id}/lock/renew", edit.Renew)
	mux.HandleFunc("POST /{id}/lock/release", edit.Release)
	mux.Handle("PUT /{id}", edit.Require(http.HandlerFunc(save)))
	return mux
}

func (e *editing) take(user, takeOver string) answer {
	return e.serve(newRequest("POST /7/lock", `{"take_over":"`+takeOver+`"}`, "User: "+user))
}

func (e *editing) send(route string, ticket dlock.Ticket) answer {
	return e.serve(newRequest("POST /7/lock/"+route, `{"ticket":"`+string(ticket)+`"}`))
}

func (e *editing) save(ticket dlock.Ticket) answer {
	return e.serve(newRequest("PUT /7", "", "Dlock-Ticket: "+string(ticket)))
}

func (a answer) ticket() dlock.Ticket {
	a.t.Helper()
	var grant struct{ Ticket dlock.Ticket }
	testenv.OK(a.t, json.Unmarshal(a.Body.Bytes(), &grant))
	a.is(http.StatusCreated, fmt.Sprintf(`{"ticket":"%s","token":%d,"ttl_ms":60000}`+"\n", grant.Ticket, grant.Ticket.Token())).has("Cache-Control", "no-store")
	return grant.Ticket
}

func (a answer) holder(status int, problemType string) (holder problem.Holder) {
	a.t.Helper()
	testenv.OK(a.t, json.Unmarshal(a.isProblem(status, problemType).Body.Bytes(), &problem.Details{Holder: &holder}))
	return holder
}

func TestEditLockSpansRequestsAndInstances(t *testing.T) {
	run(t, func(r *rig) {
		e, began := r.editing(named), time.Now().UTC()
		ticket := e.serve(newRequest("POST /7/lock", "", "User: 李")).ticket()
		for range 3 {
			time.Sleep(editTTL - time.Second)
			e.send("renew", ticket).is(http.StatusOK, `{"ttl_ms":60000}`+"\n")
		}
		testenv.Equal(r, "the holder", e.take("Ann", "").holder(http.StatusConflict, problem.TypeBusy), problem.Holder{Name: "李", Since: began})
		for range 2 {
			e.save(ticket).is(http.StatusOK, fmt.Sprint(ticket.Token()))
		}
		for range 2 {
			e.send("release", ticket).is(http.StatusNoContent, "")
		}
		e.take("Ann", "").ticket()
	})
}

func TestSaveNeedsTheRecordsLiveTicket(t *testing.T) {
	run(t, func(r *rig) {
		e := r.editing()
		slept := e.take("Li", "").ticket()
		time.Sleep(editTTL + time.Second)
		e.save(slept).isProblem(http.StatusGone, problem.TypeTicketEnded) // though nobody else has the record
		e.send("renew", slept).isProblem(http.StatusGone, problem.TypeTicketEnded)

		another := e.serve(newRequest("POST /8/lock", "")).ticket()
		for _, ticket := range []dlock.Ticket{"", "nonsense", another, locktest.TakeTicket(r, e.operator.RWMutex("article:7").Reader())} {
			e.save(ticket).isProblem(http.StatusBadRequest, problem.TypeBadTicket)
		}
		e.send("release", another).isProblem(http.StatusBadRequest, problem.TypeBadTicket)
		e.serve(newRequest("POST /7/lock", "[")).isProblem(http.StatusBadRequest, problem.TypeBodyUnreadable)

		locktest.Revoke(r, e.operator, "article:8")
		e.serve(newRequest("PUT /8", "", "Dlock-Ticket: "+string(another))).isProblem(http.StatusGone, problem.TypeTicketEnded)
		live := e.serve(newRequest("POST /9/lock", "")).ticket()
		defer e.store.Memory.StartOutage()()
		e.serve(newRequest("PUT /9", "", "Dlock-Ticket: "+string(live))).isProblem(http.StatusServiceUnavailable, problem.TypeUnavailable)
		testenv.Equal(r, "saves", r.runs.Load(), 0)
	})
}

func TestEditLockTellsAndYieldsOnlyWhatTheAppAllows(t *testing.T) {
	run(t, func(r *rig) {
		e := r.editing()
		e.take("Li", "").ticket()
		testenv.Equal(r, "the holder", e.take("boss", "").holder(http.StatusConflict, problem.TypeBusy), problem.Holder{})
		e.take("boss", locktest.Inspect(r, e.operator, "article:7").Holders[0].ID).isProblem(http.StatusForbidden, problem.TypeNoTakeOver)

		e = r.editing(named, bossTakesOver)
		locktest.TakeTicket(r, e.operator.Mutex("article:7")) // a job's, whose work no save would wait for
		testenv.Equal(r, "the job", e.take("boss", "").holder(http.StatusConflict, problem.TypeBusy), problem.Holder{})
		e.take("boss", locktest.Inspect(r, e.operator, "article:7").Holders[0].ID).isProblem(http.StatusForbidden, problem.TypeNoTakeOver)
	})
}

func TestTakeOverWaitsForASaveAndRefusesTheNext(t *testing.T) {
	run(t, func(r *rig) {
		e := r.editing(named, bossTakesOver)
		ticket := e.take("Li", "").ticket()
		seen := e.take("boss", "").holder(http.StatusConflict, problem.TypeBusy).TakeOver
		testenv.Equal(r, "what Ann is offered", e.take("Ann", "").holder(http.StatusConflict, problem.TypeBusy).TakeOver, "")
		e.take("Ann", seen).isProblem(http.StatusForbidden, problem.TypeNoTakeOver)

		e.saving = 5 * time.Second
		go e.save(ticket)
		fakeclock.Wait()
		e.take("boss", seen).isProblem(http.StatusConflict, problem.TypeBusy)
		taken := e.take("boss", seen).ticket()
		testenv.Equal(r, "saves before the take-over", r.runs.Load(), 1)

		testenv.Equal(r, "who has it", e.save(ticket).holder(http.StatusGone, problem.TypeTicketEnded).Name, "boss")
		e.take("boss", seen).isProblem(http.StatusConflict, problem.TypeBusy) // it named Li, so it takes nothing from the boss
		e.send("release", ticket).is(http.StatusNoContent, "")
		e.save(taken).is(http.StatusOK, fmt.Sprint(taken.Token()))
		testenv.Equal(r, "saves", r.runs.Load(), 2)
	})
}

func TestReleaseAnswersOnceASaveIsOverOnEitherInstance(t *testing.T) {
	run(t, func(r *rig) {
		e := r.editing()
		e.saving = 5 * time.Second
		for between := range 2 {
			ticket := e.take("Li", "").ticket()
			go e.save(ticket)
			fakeclock.Wait()
			for range between {
				e.send("renew", ticket)
			}
			e.send("release", ticket).is(http.StatusNoContent, "")
			testenv.Equal(r, "saves", int(r.runs.Load()), between+1)
		}
	})
}

func TestRepeatReplacesATicketWhoseAnswerWasLost(t *testing.T) {
	run(t, func(r *rig) {
		e := r.editing(named)
		take := func(user, key string) answer {
			return e.serve(newRequest("POST /7/lock", "", "User: "+user, "Idempotency-Key: "+key))
		}
		lost := take("Li", "0123456789abcdef").ticket()
		take("Li", "fedcba9876543210").isProblem(http.StatusConflict, problem.TypeBusy)
		take("Ann", "0123456789abcdef").isProblem(http.StatusConflict, problem.TypeBusy)
		take("Li", "0123456789abcdef").ticket()
		e.save(lost).isProblem(http.StatusGone, problem.TypeTicketEnded)
	})
}

func TestTakeOverThatCannotSucceedEvictsNobody(t *testing.T) {
	run(t, func(r *rig) {
		e := r.editing(named, bossTakesOver)
		ticket := e.take("Li", "").ticket()
		seen := e.take("boss", "").holder(http.StatusConflict, problem.TypeBusy).TakeOver
		locktest.Wait(r.Context(), e.operator.Mutex("article:7"))
		fakeclock.Wait()
		e.take("boss", seen).isProblem(http.StatusConflict, problem.TypeBusy)
		e.save(ticket).is(http.StatusOK, fmt.Sprint(ticket.Token()))
	})
}

func TestEditLockTakesAFormsTicketAndAnEnvelope(t *testing.T) {
	run(t, func(r *rig) {
		e := r.editing(ticketInForm, envelope)
		ticket := e.take("Li", "").ticket()
		form := "ticket=" + string(ticket)
		e.serve(newRequest("PUT /7", form, "Content-Type: application/x-www-form-urlencoded")).is(http.StatusOK, fmt.Sprint(ticket.Token(), form))
		e.take("Ann", "").is(http.StatusOK, "code 409")
		e.serve(newRequest("POST /7/lock/release", form, "Content-Type: application/x-www-form-urlencoded")).is(http.StatusNoContent, "")
		e.take("Ann", "").ticket()
	})
}

func TestEditorWhoHangsUpHoldsNothing(t *testing.T) {
	run(t, func(r *rig) {
		e := r.editing()
		ctx, hangUp := context.WithCancel(r.Context())
		e.store.Divert(memtest.Acquire, func(_ string, call func() error) error {
			defer hangUp()
			return call()
		})
		r.router.ServeHTTP(httptest.NewRecorder(), newRequest("POST /7/lock", "").WithContext(ctx))
		locktest.WantFree(r, e.operator.Mutex("article:7"))
	})
}
