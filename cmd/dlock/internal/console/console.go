// Package console is the lock console: its pages, as built from web/src, and the
// routes that list, inspect and revoke locks. It needs no database, and does not
// know the shop.
package console

import (
	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/console/monitor"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
)

// Config holds what a [Handler] needs.
type Config struct {
	Locks    *dlock.Client
	Activity *monitor.Activity // an observer of Locks
	Instance Instance

	// Caller returns who has made a request.
	Caller func(*gin.Context) api.Actor
	Audit  AuditLog
}

// A Handler serves the console's files, and the routes that they call.
type Handler struct {
	Config
	monitor *monitor.Monitor
}

// New returns a handler that must be closed.
func New(cfg Config) *Handler { return &Handler{cfg, monitor.New(cfg.Locks)} }

// Close stops the polling of the lock store.
func (h *Handler) Close() { h.monitor.Close() }

// Register adds the console's files to root, and its API to v1. It checks no
// permissions, so v1 must admit only those who may read, and for a POST, revoke.
func (h *Handler) Register(root, v1 gin.IRouter) {
	root.GET("/", httpapi.LogAtDebug, serveFile)
	root.GET("/assets/:file", httpapi.LogAtDebug, serveFile)

	v1.GET("/locks", httpapi.OK(h.listLocks))
	v1.GET("/locks/inspect", httpapi.OK(h.inspectLock))
	v1.POST("/locks/revoke", httpapi.NoContent(h.revokeLock))

	v1.GET("/snapshot", httpapi.OK(h.getSummary))
	v1.GET("/snapshot/locks", httpapi.OK(h.searchLocks))
	v1.GET("/snapshot/lock", httpapi.OK(h.getLockDetail))
	v1.GET("/snapshot/graph", httpapi.OK(h.getGraph))
	v1.GET("/doctor", httpapi.OK(h.getDiagnosis))
	v1.GET("/instance", httpapi.OK(h.getInstance))
}

// An Instance is what the console needs to know of the process that answers it.
type Instance struct {
	Identity     string   `json:"identity"`
	StartedAt    api.Time `json:"started_at"`
	Backend      string   `json:"backend"` // the scheme of its URL
	ListsWaiters bool     `json:"lists_waiters"`
	Shop         bool     `json:"shop"`
	Strategy     string   `json:"strategy,omitempty"`
	Demo         bool     `json:"demo"`

	Activity []monitor.Sample `json:"activity"`
}

func (h *Handler) getInstance(*gin.Context) (Instance, error) {
	instance := h.Instance
	instance.Activity = h.Activity.Samples()
	return instance, nil
}
