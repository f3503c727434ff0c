//go:build unix

package chaos

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/testenv"
)

const workerCount = 4

// A worker is one of the processes that take locks. It has a proxy of its own to each server.
type worker struct {
	*testenv.Process
	run        *run
	program    string
	assignment plan.Assignment
	proxies    []*testenv.Proxy
	orders     io.WriteCloser
	heard      chan struct{} // closed once all that the process recorded is in the history
}

func (r *run) addWorker(number int, program string, rushers int) *worker {
	w := &worker{run: r, program: program}
	w.assignment = plan.Assignment{Worker: number, Store: r.store.Store, Database: r.database, Proxies: make(map[string]string), Rushers: rushers}
	for _, addr := range r.store.servers {
		proxy := testenv.NewProxy(r, addr)
		w.proxies, w.assignment.Proxies[addr] = append(w.proxies, proxy), proxy.Addr
	}
	w.start()
	r.Cleanup(func() { w.kill() })
	return w
}

func (w *worker) start() {
	w.assignment.Seed = w.run.random.Uint64()
	part, err := json.Marshal(w.assignment)
	testenv.OK(w.run, err)
	events, journal, err := os.Pipe()
	testenv.OK(w.run, err)
	defer journal.Close()
	cmd := exec.Command(w.program, string(part))
	cmd.Env = append(os.Environ(), "GOGC=400") // which leaves more of the machine for the traffic
	cmd.ExtraFiles = []*os.File{journal}
	w.orders, err = cmd.StdinPipe()
	testenv.OK(w.run, err)
	w.Process, err = testenv.Launch(cmd)
	testenv.OK(w.run, err)
	w.heard = make(chan struct{})
	go w.run.listen(events, w.heard)
	testenv.OK(w.run, w.AwaitOutput(plan.Started))
}

func (r *run) listen(events *os.File, heard chan<- struct{}) {
	defer close(heard)
	defer events.Close()
	for decoder := json.NewDecoder(events); ; {
		var e history.Event
		if decoder.Decode(&e) != nil { // the process has ended
			return
		}
		r.record(func(h *history.History) {
			h.Add(e)
			if e.Lease != nil && e.Lease.Until > e.Lease.Granted {
				r.grantedAt[e.Lease.Key] = max(r.grantedAt[e.Lease.Key], e.Lease.Granted)
			}
		})
	}
}

// tellIfAlive is for a worker that may be the victim of another fault.
func (w *worker) tellIfAlive(order string) { _, _ = fmt.Fprintln(w.orders, order) }

func (w *worker) tell(order string) {
	if _, err := fmt.Fprintln(w.orders, order); err != nil {
		w.run.Fatalf("worker %d has died: %s", w.assignment.Worker, w.Output.String())
	}
}

func (w *worker) kill() {
	w.Kill()
	<-w.heard
}

// stop has the worker close its client, and waits for it to find nothing left running.
func (w *worker) stop() {
	testenv.OK(w.run, w.orders.Close())
	<-w.heard
	testenv.Equal(w.run, "the exit status after "+w.Output.String(), w.ExitCode(w.run), 0)
}
