package cli

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock/ops/internal/prom"
	"github.com/go-dlock/dlock/ops/internal/scale"
)

const scaleHelp = `Raise capacity ahead of forecast load.

The capacity needed is the peak of the forecast's band within --lead, or the
demand now if that is more, divided by --threshold and rounded up. It is never
raised past --max, and only --lower-after takes back what was raised.
Without --apply, the plan is only printed. With it, copies take turns under a lock.

TARGET is one of:
  k8s://NAMESPACE/DEPLOYMENT   its replicas, or the minimum of its autoscaler
  asg://REGION/GROUP           its desired capacity, or its minimum if it has a policy
  vsphere://HOST/DATACENTER/vm/FOLDER/NAME?template=PATH&pool=PATH
                               running machines NAME-1, NAME-2 and so on

--query gives total demand. It is PromQL, or one of these for TARGET's own CPU:
  kubernetes   cores, from cAdvisor
  ec2          cores, from node_exporter with the label autoscaling_group
  vmware       MHz, from vmware_exporter`

const scaleExamples = `  dlockops scale --prometheus http://localhost:9090 --query kubernetes \
    --threshold 0.7 --lead 2h --target k8s://shop/web --max 40
  # and then, on each of several hosts, the same with:
    --apply --every 15m --backend redis://localhost:6379`

type scaleFlags struct {
	seriesFlags
	schedule
	policy           scale.Policy
	lead, lowerAfter duration
	apply            bool
	format           *choice

	server *prom.Client
	target scale.Target
}

func newScale() *cobra.Command {
	var f scaleFlags
	var target string
	cmd := &cobra.Command{
		Use:   "scale --prometheus URL --query Q --threshold T --lead D --target TARGET --max N [flags]",
		Short: "Raise capacity ahead of forecast load", Long: scaleHelp, Example: scaleExamples, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.complete(target); err != nil {
				return err
			}
			return work(cmd, func(ctx context.Context) error { return f.run(ctx, f.key(), f.apply, f.round) })
		},
	}
	f.seriesFlags.register(cmd, "`PROMQL` that gives one series, or kubernetes, ec2 or vmware")
	f.schedule.register(cmd)
	flags := cmd.Flags()
	flags.Float64Var(&f.policy.Threshold, "threshold", 0, "`DEMAND` that one replica should carry, in the query's unit")
	flags.Var(&f.lead, "lead", "how long before the load the capacity should be there")
	flags.StringVar(&target, "target", "", "`URL` of what to scale")
	flags.IntVar(&f.policy.Max, "max", 0, "never raise it past `N` replicas")
	flags.Var(&f.lowerAfter, "lower-after", "lower what it has raised, once less has been needed for this long")
	flags.IntVar(&f.policy.Units, "replica-units", 0, "`N` units that one replica counts for in a group with weights (default its largest weight)")
	flags.BoolVar(&f.apply, "apply", false, "make the change")
	f.format = formatFlag(cmd, "text", "json")
	for _, name := range []string{"prometheus", "query", "threshold", "lead", "target", "max"} {
		_ = cmd.MarkFlagRequired(name) // the flag exists
	}
	return cmd
}

func (f *scaleFlags) complete(target string) (err error) {
	p := &f.policy
	p.Lead, p.LowerAfter = time.Duration(f.lead), time.Duration(f.lowerAfter)
	switch {
	case !(p.Threshold > 0) || math.IsInf(p.Threshold, 0):
		return errors.New("--threshold must be a number above 0")
	case p.Max < 1 || p.Max > 100_000:
		return errors.New("--max must be from 1 to 100000")
	case p.Units < 0 || p.Units > 1<<24:
		return errors.New("--replica-units must be from 1 to 16777216")
	case p.Lead > 6*24*time.Hour:
		return errors.New("--lead is at most 6d")
	}
	f.target, err = scale.Parse(target)
	if err != nil {
		return err
	}
	f.query, err = scale.Expand(f.query, f.target)
	if err != nil {
		return err
	}
	f.server, err = f.openPrometheus()
	if err != nil {
		return err
	}
	if f.apply {
		return errors.Join(f.check(), f.requireBackend("--apply"))
	}
	return f.check()
}

func (f *scaleFlags) key() string { return "scale:" + f.target.String() }

func (f *scaleFlags) round(ctx context.Context) error {
	if _, err := f.policy.Settle(ctx, f.target, scale.Plan{}, false); err != nil { // before the training, which takes a while
		return err
	}
	history, err := f.readPrometheus(ctx, f.server)
	if err != nil {
		return err
	}
	hours, err := f.policy.Horizon(history, time.Now())
	if err != nil {
		return err
	}
	result, err := f.forecast(ctx, history, hours)
	if err != nil {
		return err
	}
	return f.exclusively(ctx, f.key(), func(ctx context.Context) error {
		present, err := f.presentDemand(ctx) // only now, since the training and the lock may have taken long
		if err != nil {
			return err
		}
		plan, err := f.policy.Settle(ctx, f.target, f.policy.Demand(result, present, time.Now()), f.apply)
		switch {
		case err != nil:
			return err
		case f.format.chosen == "json":
			return printJSON(plan)
		default:
			return printText(plan.Text())
		}
	})
}

// presentDemand returns NaN if the query has no value now.
func (f *scaleFlags) presentDemand(ctx context.Context) (float64, error) {
	series, err := f.server.At(ctx, f.query, time.Now())
	if err != nil || len(series) != 1 || math.IsInf(float64(series[0].Value), 0) {
		return math.NaN(), err
	}
	return float64(series[0].Value), nil
}
