package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"
	"gorm.io/gorm"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/sqlfence/gormfence"
)

type product struct {
	ID    int
	Stock int
}

type order struct {
	ID        int
	ProductID int
	Buyer     string
}

// buy sells one item, and never more than there are.
func (a *app) buy(c *gin.Context) {
	id, err := strconv.Atoi(c.Param("id")) // so that 7 and 007 have one lock
	if err != nil {
		answer(c, "", refusal("There is no such product"))
		return
	}
	placed := order{ProductID: id, Buyer: c.GetString("user")}
	stock := a.locks.Mutex(fmt.Sprint("stock:", id), dlock.WithWaitTimeout(3*time.Second))
	err = gormfence.Do(c.Request.Context(), stock, a.db, func(_ context.Context, tx *gorm.DB) error {
		var p product
		switch err := tx.First(&p, id).Error; {
		case errors.Is(err, gorm.ErrRecordNotFound):
			return refusal("There is no such product")
		case err != nil:
			return err
		case p.Stock == 0:
			return refusal("It is sold out")
		}
		return errors.Join(tx.Model(&p).Update("stock", p.Stock-1).Error, tx.Create(&placed).Error)
	})
	answer(c, fmt.Sprint("Order ", placed.ID), err)
}
