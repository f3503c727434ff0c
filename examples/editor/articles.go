package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"
	"gorm.io/gorm"

	"github.com/go-dlock/dlock/guard/sqlfence/gormfence"
)

type article struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

// articleKey parses the id, so that 7 and 007 have one lock.
func articleKey(c *gin.Context) (string, error) {
	id, err := strconv.Atoi(c.Param("id"))
	return fmt.Sprint("article:", id), err
}

func (a *app) read(c *gin.Context) {
	var found article
	err := a.db.WithContext(c.Request.Context()).Take(&found, "id = ?", c.Param("id")).Error
	answer(c, found, err)
}

// save runs only under the live ticket. Its lock re-enters that one, so the fence
// has the ticket's token, and refuses this write if a later editor has saved.
func (a *app) save(c *gin.Context) {
	var edited, saved article
	if c.BindJSON(&edited) != nil {
		return
	}
	key, _ := articleKey(c) // the middleware has had it
	err := gormfence.Do(c.Request.Context(), a.locks.Mutex(key), a.db, func(_ context.Context, tx *gorm.DB) error {
		if err := tx.Take(&saved, "id = ?", c.Param("id")).Error; err != nil {
			return err
		}
		return tx.Model(&saved).Update("text", edited.Text).Error
	})
	answer(c, saved, err)
}

func answer(c *gin.Context, found article, err error) {
	switch {
	case errors.Is(err, gorm.ErrRecordNotFound):
		c.JSON(http.StatusNotFound, gin.H{"title": "There is no such article"})
	case err != nil:
		_ = c.AbortWithError(http.StatusInternalServerError, err)
	default:
		c.JSON(http.StatusOK, found)
	}
}
