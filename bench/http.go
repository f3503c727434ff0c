package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
)

// A service is one "dlock serve", and a locker's token for it.
type service struct {
	*testenv.Process
	addr, token string
}

func (s *serverSet) service(ctx context.Context, backend string) (svc service) {
	s.start(func(dir string) (func(), error) {
		program, db := filepath.Join(dir, "dlock"), filepath.Join(dir, "dlock.db")
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/go-dlock/dlock/cmd/dlock").CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
		var err error
		svc.Process, err = testenv.Launch(exec.Command(program, "serve", "--listen", "127.0.0.1:0", "--shop", "off", "--backend", backend, "--db", db))
		if err != nil {
			return nil, err
		} else if err := svc.AwaitOutput("Listening on"); err != nil {
			svc.Kill()
			return nil, err
		}
		token, err := exec.CommandContext(ctx, program, "token", "create", "bench", "--role", "locker", "--db", db).Output()
		if err != nil {
			svc.Kill()
			return nil, err
		}
		svc.addr, svc.token = regexp.MustCompile(`Listening on http://(\S+)`).FindStringSubmatch(svc.Output.String())[1], strings.TrimSpace(string(token))
		return svc.Kill, nil
	})
	return svc
}

// peakMegabytes reads the most memory that the process has had, as Linux tells it.
func (svc service) peakMegabytes() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", svc.ID())) // elsewhere it shows 0
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes * 1024 / 1e6
}

// A caller has one connection. It does without http.Client, whose goroutines would take the service's two cores.
type caller struct {
	service
	conn    net.Conn
	answers *bufio.Reader
}

func (svc service) dial() (caller, error) {
	conn, err := net.Dial("tcp", svc.addr)
	return caller{svc, conn, bufio.NewReader(conn)}, err
}

func (c caller) post(route, body string) ([]byte, error) {
	return c.send("POST /api/v1/leases"+route, body)
}

func (c caller) send(route, body string) (answer []byte, _ error) {
	const request = "%s HTTP/1.1\r\nHost: dlock\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s"
	if _, err := fmt.Fprintf(c.conn, request, route, c.token, len(body), body); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return nil, errors.New(string(bytes.TrimSpace(answer)))
	}
	return answer, err
}

func (c caller) acquire(key string, wait time.Duration) (ticket string, _ error) {
	answer, err := c.post("", fmt.Sprintf(`{"key":%q,"ttl_ms":600000,"wait_ms":%d}`, key, wait.Milliseconds()))
	if err != nil {
		return "", err
	}
	var lease struct{ Ticket string }
	err = json.Unmarshal(answer, &lease)
	return lease.Ticket, err
}

func (c caller) cycle(key string, wait time.Duration) error {
	ticket, err := c.acquire(key, wait)
	if err == nil {
		_, err = c.post("/release", `{"ticket":"`+ticket+`"}`)
	}
	return err
}

func (l *lab) overHTTP(ctx context.Context, servers *serverSet) error {
	svc := servers.service(ctx, "redis://"+l.addr)
	if servers.err != nil {
		return servers.err
	}
	locks, err := openDlock(ctx, "redis://"+l.addr)
	if err != nil {
		return err
	}
	defer locks.Close()
	if err := l.httpCycle(ctx, svc, locks); err != nil {
		return err
	}
	return httpCrowd(ctx, svc, locks)
}

func (l *lab) httpCycle(ctx context.Context, svc service, locks *dlock.Client) error {
	c, err := svc.dial()
	if err != nil {
		return err
	}
	defer c.conn.Close()
	cycles := []func(context.Context, int) error{
		func(ctx context.Context, _ int) error {
			return locks.Mutex("k").Do(ctx, func(context.Context) error { return nil })
		},
		func(ctx context.Context, _ int) error {
			ticket, err := locks.Mutex("k").Ticket(ctx)
			return errors.Join(err, locks.Release(context.WithoutCancel(ctx), ticket))
		},
		func(context.Context, int) error { return c.cycle("k", 0) },
		func(context.Context, int) error {
			_, first := c.send("GET /ping", "")
			_, second := c.send("GET /ping", "")
			return errors.Join(first, second)
		},
	}
	medians, err := l.interleave(ctx, len(cycles), func(i int) (figures, error) {
		var err error
		cost := l.costOf(ctx, func() float64 {
			var counts []float64
			counts, err = repeat(ctx, 1, l.duration, cycles[i])
			return sum(counts)
		})
		return cost, err
	})
	if err != nil {
		return err
	}
	printTable("One caller's cycle", []column{{"µs", 0}, {"Redis µs", 0}}, []string{"a lease", "a ticket", "over HTTP", "two pings"}, medians)
	wantAtMost("over HTTP against a ticket in the library", medians[2][0]/medians[1][0], 3)
	wantAtMost("over HTTP against a lease in the library", medians[2][0]/medians[0][0], 3)
	return nil
}

func httpCrowd(ctx context.Context, svc service, locks *dlock.Client) error {
	const tickets, waiters = 10_000, 1000
	first, err := svc.dial()
	if err != nil {
		return err
	}
	defer first.conn.Close()
	var last string
	for i := range tickets {
		last, err = first.acquire("ticket:"+strconv.Itoa(i), 0)
		if err != nil {
			return err
		}
	}
	key := "ticket:" + strconv.Itoa(tickets-1)
	crowd, gathering := errgroup.WithContext(ctx)
	for range waiters {
		crowd.Go(func() error {
			c, err := svc.dial()
			if err != nil {
				return err
			}
			defer c.conn.Close()
			return c.cycle(key, time.Minute)
		})
	}
	for lock := (dlock.LockInfo{}); len(lock.Waiters) < waiters && err == nil; time.Sleep(100 * time.Millisecond) {
		lock, err = locks.Inspect(gathering, key)
	}
	began := time.Now()
	_, errRelease := first.post("/release", `{"ticket":"`+last+`"}`)
	if err := errors.Join(crowd.Wait(), err, errRelease); err != nil {
		return err
	}
	columns, peak := []column{{"peak MB", 0}, {"ms to serve the waiters", 0}}, svc.peakMegabytes()
	printTable("10,000 tickets held and 1,000 waiters on one instance (one round)", columns, []string{"dlock serve"}, []figures{{peak, time.Since(began).Seconds() * 1000}})
	wantAtMost("megabytes", peak, 100)
	return nil
}
