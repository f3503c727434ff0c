package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/go-dlock/dlock/ops/internal/cost"
	"github.com/go-dlock/dlock/ops/internal/prom"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

func newCost() *cobra.Command {
	cmd := &cobra.Command{Use: "cost", Short: "Pull clouds' bills, and report on them", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(newPull(), newReport())
	return cmd
}

const reportHelp = `Sum bills by provider, service and month, and list what could be saved.

A bill is FOCUS, AWS's Cost and Usage Report, Azure's cost details or Google
Cloud's billing export, as CSV, gzip or Parquet.

Amounts are exact, and currencies are never mixed. A resource is idle if its
utilisation never reached --idle-below. A machine that runs on demand is a Spot
candidate if it has the tag interruptible=true; the report prints the change to
make, and makes none itself.

--utilisation has the columns ResourceId and Utilisation, and may have Timestamp.
--spot-prices has SkuId or InstanceType, and SpotPrice, and may have RegionId,
AvailabilityZone, OperatingSystem and Currency.`

const reportExamples = `  dlockops cost report --bill bills/*.csv
  dlockops cost report --bill bills/*.csv --utilisation cpu.csv --spot-prices spot.csv --format html > cost.html`

type reportFlags struct {
	options                     cost.Options
	files, focus                []string
	utilisation, prices         string
	prometheus, query, label    string
	history                     duration
	format, unit, monthsDatedBy *choice
	conventions                 func() sheet.Conventions
}

func newReport() *cobra.Command {
	f := reportFlags{history: duration(14 * 24 * time.Hour), unit: &choice{words: []string{"percent", "fraction"}}, monthsDatedBy: &choice{"billing", []string{"billing", "charge"}}}
	cmd := &cobra.Command{
		Use: "report --bill FILE... [flags]", Short: "Show spend, idle resources and Spot candidates", Long: reportHelp, Example: reportExamples,
		RunE: func(cmd *cobra.Command, moreFiles []string) (err error) {
			o := &f.options
			f.files, o.Conventions, o.ByChargeDate = slices.Concat(f.files, f.focus, moreFiles), f.conventions(), f.monthsDatedBy.chosen == "charge"
			var server *prom.Client
			switch {
			case !(o.IdleBelow > 0 && o.IdleBelow <= 100):
				err = errors.New("--idle-below must be above 0, and at most 100")
			case o.SpotTag == "" || o.SpotTag[0] == '=' || strings.HasSuffix(o.SpotTag, "="):
				err = errors.New("--spot-tag wants KEY or KEY=VALUE")
			case time.Duration(f.history) > 182*24*time.Hour:
				err = errors.New("--history is at most 182d")
			case cmd.Flags().Changed("prometheus"):
				server, err = prom.New(f.prometheus, say)
			}
			if err != nil {
				return err
			}
			return work(cmd, func(ctx context.Context) error { return f.run(ctx, server) })
		},
	}
	flags := cmd.Flags()
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "utilization", "utilisation", 1))
	})
	flags.StringArrayVar(&f.files, "bill", nil, "read bills from `FILE`, and from any that follow it")
	flags.StringArrayVar(&f.focus, "focus", nil, "another name for --bill `FILE`")
	flags.Var(f.monthsDatedBy, "month-of", "which period's month a charge is in")
	flags.StringVar(&f.utilisation, "utilisation", "", "read the resources' utilisation from a CSV `FILE`")
	flags.StringVar(&f.prometheus, "prometheus", "", "`URL` of a Prometheus to ask for it instead")
	flags.StringVar(&f.query, "query", "", "`PROMQL` that gives a series for each resource")
	flags.StringVar(&f.label, "resource-label", "resource_id", "`NAME` of the label that has the resource")
	flags.Var(&f.history, "history", "how far back to ask Prometheus")
	flags.Var(f.unit, "utilisation-unit", "how to read a utilisation such as 0.5")
	flags.Float64Var(&f.options.IdleBelow, "idle-below", 5, "`PERCENT` that an idle resource never reached")
	flags.StringVar(&f.prices, "spot-prices", "", "read Spot prices from a CSV `FILE`")
	flags.StringVar(&f.options.SpotTag, "spot-tag", "interruptible", "`KEY[=VALUE]` of the tag on what may run on Spot")
	f.conventions, f.format = conventionFlags(cmd), formatFlag(cmd, "text", "json", "csv", "html")
	cmd.MarkFlagsOneRequired("bill", "focus")
	cmd.MarkFlagsMutuallyExclusive("utilisation", "prometheus")
	cmd.MarkFlagsRequiredTogether("prometheus", "query")
	return cmd
}

func (f *reportFlags) run(ctx context.Context, server *prom.Client) (err error) {
	o := &f.options
	if server != nil {
		o.Utilisation, err = cost.QueryUtilisation(ctx, server, f.query, f.label, f.unit.chosen, time.Duration(f.history))
	} else if f.utilisation != "" {
		o.Utilisation, err = cost.ReadUtilisation(f.utilisation, f.unit.chosen, o.Conventions)
	}
	if err == nil && f.prices != "" {
		o.Prices, err = cost.ReadPrices(f.prices, o.Conventions)
	}
	if err != nil {
		return err
	}
	report, err := cost.Read(ctx, f.files, *o)
	if err != nil {
		return err
	}
	switch f.format.chosen {
	case "json":
		return printJSON(report)
	case "csv":
		for _, note := range report.Notes { // for which the table has no place
			say(note)
		}
		return report.WriteCSV(os.Stdout)
	case "html":
		return printPage(report.HTML())
	default:
		return printText(report.Text())
	}
}
