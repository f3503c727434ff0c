package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/go-dlock/dlock/ops/internal/forecast"
	"github.com/go-dlock/dlock/ops/internal/prom"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

const forecastHelp = `Forecast load for each of the coming hours, with an upper band.

An LSTM is trained on the history, and set against the last value, the last day,
the last week and the hourly median in a backtest. The winner makes the forecast.
It needs 8 days of history, and the horizon on top.

Forecast total demand, such as cores in use. Average utilisation moves with the
scaling itself. A CSV file needs a column of times and one of values.`

const forecastExamples = `  dlockops forecast --csv cpu.csv --format html > forecast.html
  dlockops forecast --prometheus http://localhost:9090 --horizon 24h \
    --query 'sum(rate(container_cpu_usage_seconds_total{namespace="shop",container!=""}[5m]))'`

// seriesFlags name a history in Prometheus, and how to forecast it.
type seriesFlags struct {
	prometheus, query string
	history           duration
	seed              uint64
	zone              zone
}

func (f *seriesFlags) register(cmd *cobra.Command, queryUsage string) {
	f.history = duration(60 * 24 * time.Hour)
	cmd.Flags().StringVar(&f.prometheus, "prometheus", "", "`URL` of the Prometheus that has the history")
	cmd.Flags().StringVar(&f.query, "query", "", queryUsage)
	cmd.Flags().Var(&f.history, "history", "how far back to ask Prometheus")
	cmd.Flags().Var(&f.zone, "time-zone", "whose clocks the load follows, and a time without an offset is on (default UTC)")
	cmd.Flags().Uint64Var(&f.seed, "seed", 1, "`NUMBER` that the LSTM's training starts from")
}

func (f *seriesFlags) openPrometheus() (*prom.Client, error) {
	if time.Duration(f.history) > forecast.MaxHistory*time.Hour {
		return nil, fmt.Errorf("--history is at most %dd", forecast.MaxHistory/24)
	}
	return prom.New(f.prometheus, say)
}

func (f *seriesFlags) readPrometheus(ctx context.Context, server *prom.Client) (forecast.History, error) {
	return forecast.ReadPrometheus(ctx, server, f.query, time.Duration(f.history), cmp.Or(f.zone.Location, time.UTC))
}

func (f *seriesFlags) forecast(ctx context.Context, h forecast.History, hours int) (*forecast.Result, error) {
	isTerminal, began, saidAt := term.IsTerminal(int(os.Stderr.Fd())), time.Now(), time.Time{}
	return forecast.Make(ctx, h, forecast.Options{Horizon: hours, Seed: f.seed, Progress: func(done, total int) {
		message := fmt.Sprintf("training and backtesting: %d of %d, %.0f s", done, total, time.Since(began).Seconds())
		switch {
		case isTerminal && done == total:
			fmt.Fprint(os.Stderr, "\r\x1b[K")
		case isTerminal:
			fmt.Fprint(os.Stderr, "\r", message)
		case done < total && time.Since(saidAt) > 5*time.Second:
			say(message)
			saidAt = time.Now()
		}
	}})
}

// conventionFlags adds the flags that settle an ambiguous CSV file, and returns a function that reads them.
func conventionFlags(cmd *cobra.Command) func() sheet.Conventions {
	order, mark := &choice{words: []string{"dmy", "mdy"}}, &choice{words: []string{"dot", "comma"}}
	cmd.Flags().Var(order, "date-order", "how to read a date such as 01/02/2026")
	cmd.Flags().Var(mark, "decimal-mark", "how to read a number such as 1,234")
	return func() sheet.Conventions { return sheet.Conventions{DateOrder: order.chosen, DecimalMark: mark.chosen} }
}

type forecastFlags struct {
	seriesFlags
	csv         string
	choice      forecast.Choice
	conventions func() sheet.Conventions
	horizon     duration
	format      *choice
}

func newForecast() *cobra.Command {
	f := forecastFlags{horizon: duration(72 * time.Hour)}
	cmd := &cobra.Command{
		Use: "forecast (--csv FILE | --prometheus URL --query Q) [flags]", Short: "Forecast load by the hour", Long: forecastHelp, Example: forecastExamples, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if horizon := time.Duration(f.horizon); horizon == 0 || horizon%time.Hour != 0 || horizon > forecast.MaxHorizon*time.Hour {
				return fmt.Errorf("--horizon wants whole hours, from 1h to %dh", forecast.MaxHorizon)
			}
			var server *prom.Client
			switch {
			case !cmd.Flags().Changed("csv"):
				server, err = f.openPrometheus()
				if err != nil {
					return err
				}
			case f.csv == "":
				return errors.New("--csv is empty")
			case len(f.choice.Times) > 2:
				return errors.New("--time-column wants one name, or those of a date and a time")
			}
			return work(cmd, func(ctx context.Context) error { return f.run(ctx, server) })
		},
	}
	f.register(cmd, "`PROMQL` that gives one series")
	cmd.Flags().StringVar(&f.csv, "csv", "", "read the history from `FILE`, which may be gzipped, or a workbook")
	cmd.Flags().StringVar(&f.choice.Values, "column", "", "`NAME` or number of the file's column of values, if it has several")
	cmd.Flags().StringSliceVar(&f.choice.Times, "time-column", nil, "`NAME` of the file's column of times, or DATE,TIME if it has two")
	cmd.Flags().StringArrayVar(&f.choice.Series, "series", nil, "read only the rows that have this `[COLUMN=]NAME`, if the file has several series")
	cmd.Flags().Var(&f.horizon, "horizon", "how far to forecast")
	f.conventions, f.format = conventionFlags(cmd), formatFlag(cmd, "text", "json", "html")
	cmd.MarkFlagsOneRequired("csv", "prometheus")
	cmd.MarkFlagsMutuallyExclusive("csv", "prometheus")
	cmd.MarkFlagsRequiredTogether("prometheus", "query")
	return cmd
}

func (f *forecastFlags) run(ctx context.Context, server *prom.Client) (err error) {
	var history forecast.History
	if server != nil {
		history, err = f.readPrometheus(ctx, server)
	} else {
		conventions := f.conventions()
		conventions.Zone = f.zone.Location
		history, err = forecast.ReadCSV(f.csv, f.choice, conventions)
	}
	if err != nil {
		return err
	}
	result, err := f.forecast(ctx, history, int(time.Duration(f.horizon).Hours()))
	if err != nil {
		return err
	}
	switch f.format.chosen {
	case "json":
		return printJSON(result)
	case "html":
		return printPage(result.HTML(cmp.Or(f.csv, f.query)))
	default:
		return printText(result.Text())
	}
}
