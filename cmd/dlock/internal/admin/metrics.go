package admin

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/lockconsole/monitor"
	"github.com/go-dlock/dlock/observe/dlockprom"
)

// Observers follow the service's own calls for locks.
type Observers struct {
	metrics  *dlockprom.Observer
	activity *monitor.Activity
}

// NewObservers groups the metrics by what comes before a key's colon, which in
// each of the service's keys is its kind.
func NewObservers(backend driver.Backend) Observers {
	return Observers{activity: monitor.NewActivity(), metrics: dlockprom.New(backend, &dlockprom.Config{Group: func(key string) string {
		kind, _, _ := strings.Cut(key, ":")
		return kind
	}})}
}

// List returns them for a [dlock.Config].
func (o Observers) List() []dlock.Observer { return []dlock.Observer{o.metrics, o.activity} }

func metricsPage(locks *dlockprom.Observer) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(locks, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
