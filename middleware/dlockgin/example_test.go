package dlockgin_test

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/problem"
)

func ExampleLock() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()

	router := gin.New()
	router.PUT("/products/:sku", dlockgin.Lock(client, dlockgin.Param("product:", "sku")), func(c *gin.Context) {
		lease, _ := dlock.FromContext(c.Request.Context(), "product:"+c.Param("sku"))
		c.String(http.StatusOK, "holding %v", lease.Keys())
	})

	fmt.Println(send(router, http.MethodPut, "/products/tea", "").Body)
	// Output: holding [product:tea]
}

func ExampleReadWrite() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()

	router := gin.New()
	settings := router.Group("/settings", dlockgin.ReadWrite(client, dlockgin.Key("settings"), dlockgin.WithWait(0)))
	settings.GET("", func(*gin.Context) {})
	settings.PUT("", func(*gin.Context) {})

	reader, _ := client.RWMutex("settings").Reader().Lock(context.Background())
	defer reader.Unlock()
	fmt.Println(send(router, http.MethodGet, "/settings", "").Code, send(router, http.MethodPut, "/settings", "").Code)
	// Output: 200 409
}

// The key comes from the JSON body, which the handler binds again.
func ExampleKeyFunc() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()

	type refund struct {
		Order int `json:"order" binding:"required"`
	}
	byOrder := func(c *gin.Context) (string, error) {
		var r refund
		err := c.ShouldBindJSON(&r)
		return fmt.Sprint("order:", r.Order), err
	}
	router := gin.New()
	router.POST("/refunds", dlockgin.Lock(client, byOrder), func(c *gin.Context) {
		var r refund
		if c.BindJSON(&r) == nil {
			c.String(http.StatusOK, "refunded order %d", r.Order)
		}
	})

	fmt.Println(send(router, http.MethodPost, "/refunds", `{"order": 9}`).Body)
	// Output: refunded order 9
}

// A service that answers in an envelope of its own.
func ExampleWithErrorHandler() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()

	envelope := dlockgin.WithErrorHandler(func(c *gin.Context, p *problem.Details) {
		c.JSON(http.StatusOK, gin.H{"code": p.Status, "msg": p.Title})
	})
	router := gin.New()
	router.POST("/import", dlockgin.Lock(client, dlockgin.Key("import"), dlockgin.WithWait(0), envelope), func(*gin.Context) {})

	elsewhere, _ := client.Mutex("import").Lock(context.Background())
	defer elsewhere.Unlock()
	fmt.Println(send(router, http.MethodPost, "/import", "").Body)
	// Output: {"code":409,"msg":"Another request holds the lock"}
}
