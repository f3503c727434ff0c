// Package dlockotel gives OpenTelemetry a span for each wait of a dlock client,
// and its metrics: waits, holds, losses and connections. docs/operations.md lists them.
package dlockotel

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/observe/internal/tally"
)

const scope = "github.com/go-dlock/dlock/observe/dlockotel"

// maxSpanKeys is how many of a Multi's keys its span names.
const maxSpanKeys = 16

const (
	groupKey   = attribute.Key("dlock.group")
	kindKey    = attribute.Key("dlock.kind")
	outcomeKey = attribute.Key("dlock.outcome")
	causeKey   = attribute.Key("dlock.cause")
	keysKey    = attribute.Key("dlock.keys")
)

// Config holds an Observer's settings. A zero field takes its default.
type Config struct {
	// Group gives the attribute "dlock.group" for a key, such as "stock" for
	// "stock:42". A key itself is never an attribute of a metric. Without
	// Group, every call is in "all".
	//
	// A call whose keys differ is in "mixed". It is in "other" if the name is
	// empty, not UTF-8 or over 100 bytes, or comes after the first 100.
	Group func(key string) string

	// HideKeys keeps keys, and the errors that name them, out of spans too.
	HideKeys bool

	// The defaults are the global providers.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// An Observer is a [dlock.Observer].
type Observer struct {
	tracer   trace.Tracer
	hideKeys bool
	table    *tally.Table[attributes]
	instruments
}

// attributes are those of a series, in each form that they are needed in.
type attributes struct {
	list []attribute.KeyValue
	set  metric.MeasurementOption
}

func newAttributes(group, kind string) attributes {
	list := []attribute.KeyValue{groupKey.String(group), kindKey.String(kind)}
	return attributes{list, metric.WithAttributes(list...)}
}

// New returns an Observer for a client on backend, whose connections it reports
// too. A nil cfg means the defaults.
func New(backend driver.Backend, cfg *Config) (*Observer, error) {
	cfg = cmp.Or(cfg, &Config{})
	o := &Observer{
		tracer:   cmp.Or(cfg.TracerProvider, otel.GetTracerProvider()).Tracer(scope),
		hideKeys: cfg.HideKeys,
		table:    tally.NewTable(cfg.Group, newAttributes),
	}
	pooled, _ := backend.(driver.Pooled)
	if err := o.register(cmp.Or(cfg.MeterProvider, otel.GetMeterProvider()).Meter(scope), o.table, pooled); err != nil {
		return nil, fmt.Errorf("dlockotel: %w", err)
	}
	return o, nil
}

// Close stops the metrics that are read on collection. Call it if the provider
// outlives the client.
func (o *Observer) Close() error { return o.readings.Unregister() }

// Observe implements [dlock.Observer]. The wait is a child of the caller's span,
// and a loss is an event on the caller's span.
func (o *Observer) Observe(ctx context.Context, call dlock.Call) dlock.Trace {
	s, caller := o.table.SeriesOf(call), trace.SpanFromContext(ctx)
	_, span := o.tracer.Start(ctx, "dlock.wait", trace.WithAttributes(s.Prepared.list...))
	if span.IsRecording() && !o.hideKeys {
		span.SetAttributes(keysKey.StringSlice(validKeys(call.Keys)))
	}
	ctx = trace.ContextWithSpan(context.Background(), span) // the caller's may be a pooled *gin.Context

	return s.Follow(func(r dlock.Result) {
		outcome := outcomeKey.String(r.Outcome)
		o.waits.Add(ctx, 1, s.Prepared.set, metric.WithAttributes(outcome))
		o.waitTimes.Record(ctx, r.Took.Seconds(), s.Prepared.set)
		span.SetAttributes(outcome)
		if r.Err != nil && r.Outcome != "busy" { // to a call that only tries, that is an answer
			span.SetStatus(codes.Error, o.describe(r))
		}
		span.End()
	}, func(r dlock.Result) {
		o.holdTimes.Record(ctx, r.Took.Seconds(), s.Prepared.set)
		if r.Err != nil {
			cause := causeKey.String(r.Outcome)
			o.losses.Add(ctx, 1, s.Prepared.set, metric.WithAttributes(cause))
			caller.AddEvent("dlock.lost", trace.WithAttributes(s.Prepared.list...), trace.WithAttributes(cause))
		}
	})
}

func (o *Observer) describe(r dlock.Result) string {
	if o.hideKeys {
		return r.Outcome
	}
	return strings.ToValidUTF8(r.Err.Error(), "\uFFFD")
}

// validKeys matters because one string that is not UTF-8 fails a whole export.
func validKeys(keys []string) []string {
	valid := make([]string, min(len(keys), maxSpanKeys))
	for i := range valid {
		valid[i] = strings.ToValidUTF8(keys[i], "\uFFFD")
	}
	return valid
}
