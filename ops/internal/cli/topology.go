package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/ops/internal/prom"
	"github.com/go-dlock/dlock/ops/internal/topology"
)

const topologyHelp = `Draw services, the calls between them, and the locks that they hold or wait for.

Calls come from the OpenTelemetry service-graph metrics in --prometheus, with
their rate, errors and p95. Services are grouped by cloud or region, and calls
that are --slow or --failing are marked. Locks come from --backend.
Either source will do alone.`

const topologyExamples = `  dlockops topology --prometheus http://localhost:9090 > services.mmd
  dlockops topology --prometheus http://localhost:9090 --backend redis://localhost:6379 --listen 8090`

// Past these, Mermaid takes minutes to lay out a picture that nobody can read.
const (
	maxDrawnEdges = 300
	maxDrawnLocks = 100
)

type topologyFlags struct {
	backendFlag
	source                topology.Source
	prometheus, listen    string
	window, refresh, slow duration
	format                *choice
}

func newTopology() *cobra.Command {
	f := topologyFlags{window: duration(5 * time.Minute), refresh: duration(15 * time.Second), slow: duration(300 * time.Millisecond)}
	cmd := &cobra.Command{
		Use: "topology [flags]", Short: "Draw services, calls and locks", Long: topologyHelp, Example: topologyExamples, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.complete(); err != nil {
				return err
			}
			return work(cmd, f.run)
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.prometheus, "prometheus", "", "`URL` of the Prometheus that has the service graph")
	flags.StringVar(&f.source.GroupBy, "group-by", "", "group by `LABEL`, less its client_ or server_ (default cloud_provider, cloud, cloud_region or region)")
	flags.Var(&f.window, "window", "take rates over this long")
	flags.Var(&f.slow, "slow", "mark calls whose p95 is this long or longer")
	flags.Float64Var(&f.source.Failing, "failing", 1, "mark calls of which this `PERCENT` or more fail")
	flags.IntVar(&f.source.MaxEdges, "max-edges", 50, "keep the busiest `N` edges")
	flags.StringVar(&f.source.Prefix, "prefix", "", "show only the locks whose keys start with `TEXT`")
	flags.IntVar(&f.source.MaxLocks, "max-locks", 10, "keep the `N` locks that are most waited for")
	flags.StringVar(&f.listen, "listen", "", "serve a page that refreshes itself at `ADDR`; a bare port is on loopback")
	flags.Var(&f.refresh, "refresh", "how often that page refreshes")
	f.format = formatFlag(cmd, "mermaid", "json", "html")
	return cmd
}

var isLabelName = regexp.MustCompile(`^([a-zA-Z_]\w*)?$`).MatchString

func (f *topologyFlags) complete() (err error) {
	s := &f.source
	s.Window, s.GroupBy = time.Duration(f.window), strings.ReplaceAll(s.GroupBy, ".", "_") // as Prometheus spells an attribute
	s.Slow = time.Duration(f.slow)
	switch isDrawn := f.format.chosen != "json" || f.listen != ""; {
	case !(s.Failing >= 0 && s.Failing <= 100):
		return errors.New("--failing must be from 0 to 100")
	case f.prometheus == "" && f.backendURL() == "":
		return errors.New("there is nothing to draw; give --prometheus, --backend or both")
	case !isLabelName(s.GroupBy):
		return errors.New("--group-by wants the name of a label, such as cloud_region")
	case s.MaxEdges < 1 || s.MaxLocks < 1:
		return errors.New("--max-edges and --max-locks must be at least 1")
	case isDrawn && (s.MaxEdges > maxDrawnEdges || s.MaxLocks > maxDrawnLocks):
		return fmt.Errorf("a picture has at most %d edges and %d locks; --format json has no limit", maxDrawnEdges, maxDrawnLocks)
	case min(f.window, f.refresh) < duration(time.Second):
		return errors.New("--window and --refresh must be at least 1s")
	case f.listen != "" && f.format.chosen == "json":
		return errors.New("--listen serves a page, and not JSON")
	case f.prometheus != "":
		s.Prometheus, err = prom.New(f.prometheus, say)
	}
	return err
}

func (f *topologyFlags) run(ctx context.Context) error {
	if f.backendURL() != "" {
		backend, err := f.open(ctx)
		if err != nil {
			return err
		}
		defer backend.Close()
		f.source.Store = backend.(driver.Inspector) // as is every backend that has a URL
	}
	if f.listen != "" {
		return f.serve(ctx)
	}
	graph, err := f.source.Read(ctx)
	if err != nil {
		return err
	}
	switch f.format.chosen {
	case "json":
		return printJSON(graph)
	case "html":
		return printPage(graph.HTML())
	default:
		return printText(graph.Mermaid())
	}
}

func (f *topologyFlags) serve(ctx context.Context) error {
	host, port, err := net.SplitHostPort(f.listen)
	if err != nil {
		port = f.listen
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return fmt.Errorf("--listen wants a free port or HOST:PORT: %w", err)
	}
	onLoopback := listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	if !onLoopback {
		say("the page has no sign-in, so whoever can reach this address sees the names of services and locks")
	}
	live := &topology.Live{Source: f.source, Refresh: time.Duration(f.refresh)}
	server := &http.Server{Handler: live.Handler(onLoopback), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	say("the topology is at http://" + listener.Addr().String())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
