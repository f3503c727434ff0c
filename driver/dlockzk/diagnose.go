package dlockzk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/parallel"
)

// Diagnose implements [driver.Diagnoser].
func (b *Backend) Diagnose(ctx context.Context) (findings []driver.Finding) {
	reports := make([]driverkit.Report, len(b.servers)+1)
	var checks parallel.Group
	for i, addr := range zk.FormatServers(b.servers) {
		reports[i].Server = addr
		checks.Go(func() { b.checkServer(ctx, &reports[i]) })
	}
	b.checkEnsemble(ctx, &reports[len(b.servers)])
	checks.Wait()
	for _, r := range reports {
		findings = append(findings, r.Findings...)
	}
	return findings
}

func (b *Backend) checkEnsemble(ctx context.Context, r *driverkit.Report) {
	s, err := operate(ctx, b, func(s *session) (*session, error) { return s, nil })
	if err != nil {
		r.Danger("reachability", "no session could be opened: "+err.Error(), "check the addresses, the firewall and whether they want TLS, and that a majority of the servers is up")
		return
	}
	r.OK("reachability", "a session is open, and reaches the leader")
	r.Latency(func() error { return s.sync("/") })

	if granted, _ := s.link(); granted > b.cfg.SessionTimeout {
		r.Warn("session", fmt.Sprintf("the servers allow no timeout under %v, so a lock with a shorter TTL is refused", granted),
			"raise your TTLs and session_timeout to that, or lower the servers' minSessionTimeout")
	} else {
		r.OK("session", fmt.Sprintf("its timeout is %v", granted))
	}

	switch handOver, err := b.rehearse(ctx); {
	case errors.Is(err, driverkit.ErrNotExclusive):
		r.Danger("exclusion", err.Error(), "list only servers of one ensemble")
	case errors.Is(err, zk.ErrNoAuth):
		r.Danger("permissions", err.Error(), "use the user and password that made "+b.cfg.Root+", or give this user all rights to it")
	case err != nil:
		r.Danger("locking", err.Error(), "remove that cause; until then, locks fail in the same way")
	default:
		r.Rehearsed(handOver)
		r.OK("permissions", "the user has all that dlock needs")
	}
}

func (b *Backend) rehearse(ctx context.Context) (handOver time.Duration, _ error) {
	rival, err := New(b.servers, &b.cfg)
	if err != nil {
		return 0, err
	}
	defer rival.Close()
	keys, ttl := make([]string, driverkit.RacedKeys), max(b.cfg.SessionTimeout, time.Hour)
	for i := range keys {
		keys[i] = driverkit.RehearsalKey()
	}
	handOver, err = driverkit.Rehearse(ctx, b, rival, driverkit.RehearsalKey(), ttl)
	if err != nil {
		return 0, err
	}
	return handOver, driverkit.Race(ctx, [2]driver.Backend{b, rival}, keys, ttl)
}

var (
	versionLine = regexp.MustCompile(`Zookeeper version: ((\d+)\.(\d+)[\d.]*)`)
	modeLine    = regexp.MustCompile(`Mode: ([\w-]+)`)
)

// checkServer only warns of one that is down: the ensemble may do without it.
func (b *Backend) checkServer(ctx context.Context, r *driverkit.Report) {
	status, err := b.askStatus(ctx, r.Server)
	version, mode := versionLine.FindStringSubmatch(status), modeLine.FindStringSubmatch(status)
	switch {
	case err != nil:
		r.Warn("reachability", err.Error(), "check that the server is up, its address and the firewall")
		return
	case strings.Contains(status, "not currently serving"):
		r.Warn("reachability", "it is up, but not part of a majority", "check that it can reach the other servers")
		return
	case version == nil || mode == nil:
		r.Warn("version", "it does not answer srvr, so its version and its role are unknown", "add srvr to 4lw.commands.whitelist")
		return
	}
	r.OK("reachability", "it answers")

	var major, minor int
	_, _ = fmt.Sscan(version[2]+" "+version[3], &major, &minor) // they are digits
	if slices.Compare([]int{major, minor}, []int{3, 5}) < 0 {
		r.Danger("version", "ZooKeeper "+version[1]+" has no container nodes", "upgrade to ZooKeeper 3.5 or later")
	} else {
		r.OK("version", "ZooKeeper "+version[1])
	}
	if mode[1] == "standalone" {
		r.Warn("replicas", "it stands alone, so there are no locks while it is down", "run an ensemble of three or five")
	} else {
		r.OK("replicas", "it is part of an ensemble, as "+mode[1])
	}
}

// askStatus sends srvr, the one four-letter command that is allowed by default.
// zk.FLWSrvr cannot read the answer of every version.
func (b *Backend) askStatus(ctx context.Context, addr string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	conn, err := connect(ctx, b.cfg.TLS, addr)
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return "", err
	}
	status, err := io.ReadAll(io.LimitReader(conn, 64<<10))
	if ctx.Err() != nil {
		return "", fmt.Errorf("it has not answered within %v", tryTimeout)
	}
	return string(status), err
}
