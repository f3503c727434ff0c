// Package otel tests package dlockotel with the OpenTelemetry SDK.
package otel

import (
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/observetest"
	"github.com/go-dlock/dlock/observe/dlockotel"
)

func brief(attributes ...attribute.KeyValue) string {
	set := attribute.NewSet(attributes...)
	return strings.NewReplacer("dlock.group=stock,", "", "dlock.kind=mutex", "…", "dlock.", "").Replace(set.Encoded(attribute.DefaultEncoder()))
}

func collect(t *testing.T, reader sdkmetric.Reader) string {
	var found metricdata.ResourceMetrics
	testenv.OK(t, reader.Collect(t.Context(), &found))
	var text strings.Builder
	for _, scope := range found.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				writePoints(&text, m.Name, data.DataPoints)
			case metricdata.Sum[float64]:
				writePoints(&text, m.Name, data.DataPoints)
			case metricdata.Gauge[float64]:
				writePoints(&text, m.Name, data.DataPoints)
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					fmt.Fprintf(&text, "%s{%s} %v in %d\n", m.Name, brief(p.Attributes.ToSlice()...), p.Sum, p.Count)
				}
			}
		}
	}
	return text.String()
}

func writePoints[N int64 | float64](text *strings.Builder, name string, points []metricdata.DataPoint[N]) {
	for _, p := range points {
		fmt.Fprintf(text, "%s{%s} %v\n", name, brief(p.Attributes.ToSlice()...), p.Value)
	}
}

func TestMetricsDescribeTheScene(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		store, reader := observetest.NewStore(), sdkmetric.NewManualReader()
		observer, err := dlockotel.New(store, &dlockotel.Config{Group: observetest.Group, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))})
		testenv.OK(t, err)
		observetest.Play(t.Context(), t, store, observer)
		testenv.Contains(t, collect(t, reader),
			"dlock.waits{…,outcome=acquired} 2\n", "dlock.waits{…,outcome=busy} 1\n", "dlock.waits{…,outcome=timeout} 1\n", "dlock.losses{cause=revoked,…} 1\n",
			"dlock.wait.duration{…} 1 in 4\n", "dlock.hold.duration{…} 4 in 1\n",
			"dlock.waiters{…} 2\n", "dlock.holders{…} 1\n", "dlock.longest_wait{…} 2\n", "dlock.longest_hold{…} 3\n",
			"dlock.pool.connections{state=used} 1\n", "dlock.pool.connections{state=idle} 2\n", "dlock.pool.requests{result=hit} 3\n",
			"dlock.pool.requests{result=miss} 4\n", "dlock.pool.timeouts{} 5\n", "dlock.pool.wait{} 6\n")

		testenv.OK(t, observer.Close())
		testenv.Equal(t, "it is still read", strings.Contains(collect(t, reader), "dlock.holders"), false)
	})
}

// traceScene returns a line for each span that has ended, the request's last.
func traceScene(t *testing.T, hideKeys bool) (lines []string) {
	fakeclock.Test(t, func(t *testing.T) {
		store, spans := observetest.NewStore(), tracetest.NewSpanRecorder()
		provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
		observer, err := dlockotel.New(store, &dlockotel.Config{Group: observetest.Group, HideKeys: hideKeys, TracerProvider: provider})
		testenv.OK(t, err)
		ctx, request := provider.Tracer("test").Start(t.Context(), "request")
		observetest.Play(ctx, t, store, observer)
		request.End()
		for _, s := range spans.Ended() {
			line := fmt.Sprintf("%s{%s} %v child=%t %v %s", s.Name(), brief(s.Attributes()...), s.EndTime().Sub(s.StartTime()),
				s.Parent().Equal(request.SpanContext()), s.Status().Code, s.Status().Description)
			var events []byte
			for _, e := range s.Events() {
				events = fmt.Appendf(events, "%s{%s}", e.Name, brief(e.Attributes...))
			}
			lines = append(lines, line+string(events))
		}
	})
	return lines
}

func TestEachWaitIsASpanUnderTheCallers(t *testing.T) {
	testenv.Equal(t, "spans", strings.Join(traceScene(t, true), "\n"), strings.Join([]string{
		"dlock.wait{…,outcome=acquired} 0s child=true Unset ",
		"dlock.wait{…,outcome=busy} 0s child=true Unset ",
		"dlock.wait{…,outcome=timeout} 1s child=true Error timeout",
		"dlock.wait{…,outcome=acquired} 0s child=true Unset ",
		"request{} 7s child=false Unset dlock.lost{cause=revoked,…}",
	}, "\n"))
}

func TestSpanNamesItsKeysAndItsError(t *testing.T) {
	testenv.Contains(t, strings.ReplaceAll(traceScene(t, false)[2], `"`, ""), `keys=[stock:secret`+"\uFFFD", "lock is busy") // only some versions quote
}
