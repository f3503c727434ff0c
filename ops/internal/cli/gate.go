package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/supervise"
	"github.com/go-dlock/dlock/ops/internal/gate"
)

const gateHelp = `Check a deployment, and on a pass run COMMAND under the same lock.

The gate makes a plan with OpenTofu or Terraform, scans it and the Kubernetes
manifests with Trivy, evaluates OpenSCAP, and writes an evidence file. What it
could not check does not pass.

"tofu apply" and "terraform apply" are given the checked plan. Any other COMMAND
gets the checked files as {plan} and {manifests}, or $DLOCKOPS_PLAN and
$DLOCKOPS_MANIFESTS. If the lock is lost, COMMAND gets an interrupt, and is
killed if it still runs when the lock is about to expire.

Exit status:
  0  passed, and COMMAND succeeded
  1  findings, or suppressions that are not allowed
  2  could not check
  3  passed, but COMMAND failed or was interrupted`

const gateExamples = `  dlockops gate --terraform infra --manifests k8s --offline
  export DLOCK_BACKEND=redis://localhost:6379
  dlockops gate --terraform infra -- tofu apply
  dlockops gate --manifests k8s --lock shop -- kubectl apply -f {manifests}`

const exitCommandFailed = 3

var verdictStatus = map[gate.Verdict]int{gate.Passed: 0, gate.Failed: 1, gate.Unchecked: 2}

// A gateRun is the flags of one run, and then its state.
type gateRun struct {
	backendFlag
	options   gate.Options
	format    *choice
	lockName  string
	ttl, wait duration

	gate   *gate.Gate
	client *dlock.Client
	lease  *dlock.Lease
}

func newGate() *cobra.Command {
	r := gateRun{options: gate.Options{Severity: gate.High, Progress: say}, ttl: duration(2 * time.Minute)}
	cmd := &cobra.Command{
		Use: "gate [flags] [-- COMMAND [ARG...]]", Short: "Check a deployment, and apply it under a lock", Long: gateHelp, Example: gateExamples,
		RunE: func(cmd *cobra.Command, command []string) (err error) {
			if len(command) > 0 && cmd.ArgsLenAtDash() != 0 {
				return errors.New("want -- before COMMAND")
			}
			for _, name := range []string{"terraform", "manifests", "oscap"} { // as from a variable that is not set
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return fmt.Errorf("--%s is empty", name)
				}
			}
			command, err = r.complete(command)
			if err != nil {
				return err
			}
			return r.run(cmd.Context(), command)
		},
	}
	r.register(cmd)
	flags, o := cmd.Flags(), &r.options
	flags.StringVar(&o.Terraform, "terraform", "", "plan and scan the root module in `DIR`")
	flags.StringVar(&o.Planner, "planner", "", "`PROGRAM` that makes the plan (default COMMAND's, or tofu if it is installed, or terraform)")
	flags.StringVar(&o.Manifests, "manifests", "", "scan the Kubernetes manifests under `DIR`")
	flags.StringVar(&o.Content, "oscap", "", "evaluate this machine against `CONTENT`, a data stream or XCCDF file")
	flags.StringVar(&o.Profile, "profile", "", "`ID` of the profile for --oscap")
	flags.StringArrayVar(&o.Scanners, "scanner", nil, "also run a shell `COMMAND` that prints SARIF; may be repeated")
	flags.Var(&o.Severity, "severity", "the lowest level that fails: low, medium, high or critical")
	flags.BoolVar(&o.AllowSuppressions, "allow-suppressions", false, "honour inline suppressions, which otherwise fail")
	flags.BoolVar(&o.FailUnexamined, "fail-unexamined", false, "exit with 2 if there is a kind of object or resource that no rule examined")
	flags.StringArrayVar(&o.Exclude, "exclude", nil, "leave out the files, directories, OpenSCAP rules or unexamined kinds that match `PATTERN`; may be repeated")
	flags.BoolVar(&o.Offline, "offline", false, "stop the tools from contacting anything")
	flags.StringVar(&o.EvidenceFile, "evidence", "dlockops-evidence.json", "write the record for auditors to `FILE`")
	flags.StringVar(&o.Actor, "actor", "", "`NAME` of whoever deploys, for the evidence and for those who wait (default user@host)")
	flags.StringVar(&r.lockName, "lock", "", "take the lock gate:`NAME` (default the name of the Terraform workspace, or default)")
	flags.Var(&r.wait, "wait", "give up after waiting this long for the lock")
	flags.Var(&r.ttl, "ttl", "the longest that a dead pipeline blocks others; an interrupted COMMAND gets a third of it or more")
	r.format = formatFlag(cmd, "text", "json", "sarif")
	cmd.MarkFlagsOneRequired("terraform", "manifests", "oscap", "scanner")
	cmd.MarkFlagsRequiredTogether("oscap", "profile")
	return cmd
}

// complete fills in the defaults, and returns the command as it is to run.
func (r *gateRun) complete(command []string) ([]string, error) {
	o := &r.options
	o.Actor = cmp.Or(o.Actor, userAtHost())
	if len(command) > 0 && gate.IsPlanner(command[0]) {
		o.Planner = cmp.Or(o.Planner, command[0]) // neither applies the other's plans
	}
	if _, err := exec.LookPath("tofu"); err == nil {
		o.Planner = cmp.Or(o.Planner, "tofu")
	}
	o.Planner = cmp.Or(o.Planner, "terraform")
	if len(command) == 0 {
		return nil, nil
	}
	if err := r.requireBackend("COMMAND"); err != nil {
		return nil, err
	}
	return o.BindToPlan(command)
}

func userAtHost() string {
	name := strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname() // the user alone will do
	return name + "@" + host
}

func (r *gateRun) run(ctx context.Context, command []string) (err error) {
	r.gate, err = gate.New(r.options)
	if err != nil {
		return exit{verdictStatus[gate.Unchecked], err}
	}
	defer r.close()

	signals := supervise.CatchSignals()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // which would leave the plan on disk, and the lock held
	checking, stop := signals.Watch(ctx)
	r.check(checking)
	if stop() != nil {
		r.gate.Abandon(errors.New("the gate was interrupted"))
	}
	evidence := &r.gate.Evidence
	var child *exec.Cmd
	if evidence.Verdict == gate.Passed && len(command) > 0 {
		child, err = r.gate.Command(command)
		if err != nil {
			r.gate.Abandon(err)
		} else {
			evidence.Command = &gate.Command{Program: filepath.Base(command[0]), Outcome: "started"}
		}
	}
	if err := r.gate.Save(); err != nil {
		r.gate.Abandon(err)
	}
	if r.format.chosen == "text" {
		if err := printText(evidence.Text()); err != nil {
			return exit{verdictStatus[gate.Unchecked], err}
		}
	}

	end := exit{status: verdictStatus[evidence.Verdict]}
	if child != nil && evidence.Verdict == gate.Passed {
		if err := errors.Join(r.apply(child, signals), r.gate.Save()); err != nil {
			end = exit{exitCommandFailed, err}
		}
	}
	switch r.format.chosen {
	case "json":
		err = printJSON(evidence)
	case "sarif":
		err = printJSON(evidence.SARIF())
	default:
		return end
	}
	for _, problem := range evidence.Problems {
		fmt.Fprint(os.Stderr, problem.Text())
	}
	if err != nil {
		return exit{max(end.status, verdictStatus[gate.Unchecked]), errors.Join(end.cause, err)}
	}
	return end
}

func (r *gateRun) close() {
	if r.lease != nil {
		_ = r.lease.Unlock() // a loss that matters has been reported
	}
	if r.client != nil {
		_ = r.client.Close()
	}
	if err := r.gate.Close(); err != nil {
		say(err.Error())
	}
}

func (r *gateRun) check(ctx context.Context) {
	if r.gate.Save() != nil { // so that a crash leaves no earlier pass in the file
		return // unchecked; the next Save says why
	} else if r.backendURL() == "" {
		r.gate.Check(ctx)
		return
	}
	key, err := r.key(ctx)
	if err == nil {
		err = r.lock(ctx, key)
	}
	if err != nil {
		r.gate.Abandon(err)
		return
	}
	r.gate.Check(r.lease.Context(ctx))
	if r.gate.Evidence.Verdict == gate.Passed {
		if now, err := r.key(ctx); err != nil || now != key {
			r.gate.Abandon(cmp.Or(err, fmt.Errorf("another workspace was selected after %s was asked for; if init does that, give --lock", key)))
		}
	}
}

// key goes by the workspace's name alone. Paths differ between checkouts, which must still take turns.
func (r *gateRun) key(ctx context.Context) (string, error) {
	if r.lockName != "" {
		return "gate:" + r.lockName, nil
	}
	name, err := r.gate.Workspace(ctx)
	return "gate:" + name, err
}

func (r *gateRun) lock(ctx context.Context, key string) (err error) {
	r.client, err = r.connect(ctx, time.Duration(r.ttl))
	if err != nil {
		return err
	}
	opts := []dlock.Option{labelled(r.options.Actor)}
	if r.wait > 0 {
		opts = append(opts, dlock.WithWaitTimeout(time.Duration(r.wait)))
	}
	r.lease, err = acquire(ctx, r.client, key, opts...)
	if errors.Is(err, dlock.ErrBusy) && ctx.Err() == nil {
		return fmt.Errorf("%s was still busy after %s", key, &r.wait)
	} else if err != nil {
		return err
	}
	r.gate.Evidence.Lock = &gate.Lock{Key: key, Token: r.lease.Token()}
	return nil
}

// apply runs the command while the lock lasts, and records how it ended.
func (r *gateRun) apply(child *exec.Cmd, signals supervise.Signals) error {
	record, lock := r.gate.Evidence.Command, r.gate.Evidence.Lock
	defer func() { record.Finished = time.Now().UTC() }()
	if r.format.chosen != "text" {
		child.Stdout = os.Stderr
	}
	child.Env = append(child.Env, "DLOCK_KEY="+lock.Key, "DLOCK_TOKEN="+strconv.FormatInt(lock.Token, 10))

	record.Outcome = "failed"
	if err := r.lease.Err(); err != nil {
		return fmt.Errorf("%s was not started: %w", record.Program, err)
	}
	outcome, err := supervise.Run(child, r.lease, signals, supervise.Patiently)
	switch {
	case err != nil:
		return err
	case outcome.Stopped:
		record.Outcome = "interrupted"
		return fmt.Errorf("the lock %q was lost or could not be renewed, so %s was interrupted", lock.Key, record.Program)
	}
	record.Status = &outcome.Status
	if outcome.Status != 0 {
		return fmt.Errorf("%s failed with status %d", record.Program, outcome.Status)
	}
	if err := r.lease.Err(); err != nil {
		return fmt.Errorf("the lock was lost before %s ended: %w", record.Program, err)
	}
	record.Outcome = "succeeded"
	return nil
}
