package main

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/problem"
)

// exportLock lets one export run at a time, and tells the next user whose it is.
func (a *app) exportLock() gin.HandlerFunc {
	return dlockgin.Lock(a.locks, dlockgin.Key("export"),
		dlockgin.WithWait(0),
		dlockgin.WithLockOptions(dlock.WithMaxHold(10*time.Minute)),
		dlockgin.WithLabels(func(c *gin.Context) map[string]string { return map[string]string{"user": c.GetString("user")} }),
		dlockgin.WithErrorHandler(func(c *gin.Context, p *problem.Details) {
			msg := p.Title
			if p.Type == problem.TypeBusy {
				msg = cmp.Or(dlock.HolderOf(p).Labels["user"], "Someone") + " is running this export"
			}
			c.JSON(http.StatusOK, envelope{p.Status, msg})
		}))
}

func (a *app) export(c *gin.Context) {
	var orders []order
	if err := a.db.WithContext(c.Request.Context()).Find(&orders).Error; err != nil {
		answer(c, "", err)
		return
	}
	text, err := json.Marshal(orders)
	answer(c, string(text), err)
}
