package handler

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"
)

func ping(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"message": "pong"}) }

// getHealth depends on nothing: restarting the process would not mend a store.
func getHealth(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"status": "ok"}) }

// getReadiness needs no token, so it leaves the causes to the log.
func (a *API) getReadiness(c *gin.Context) {
	var down []string
	readiness := a.Health.Readiness(c.Request.Context())
	if readiness.Database != nil {
		down = append(down, "The database is unavailable.")
	}
	if readiness.Locks != nil {
		down = append(down, "The lock store is unavailable.")
	}
	if readiness.Redis != nil {
		down = append(down, "Redis is unavailable.")
	}
	if down == nil {
		c.JSON(http.StatusOK, gin.H{"status": "ok"})
		return
	}
	_ = c.Error(errors.Join(readiness.Database, readiness.Locks, readiness.Redis))
	newProblem(http.StatusServiceUnavailable, typeNotReady, "The service is not ready", strings.Join(down, " ")).Write(c.Writer)
}
