package admin_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
)

func orderFollowsTheStatusMachine(d *deployment) {
	in := d.shop()
	for steps, stockTaken := range map[string]int64{
		"ship:409 pay:200 pay:200 ship:200 ship:200 cancel:409 pay:409": 1,
		"cancel:200 cancel:200 pay:409 ship:409":                        0,
		"pay:200 cancel:200 ship:409":                                   0,
	} {
		in.want(http.StatusOK, "PUT /products/tea", `{"name":"Tea","stock":5}`)
		id := in.buy(oneTea).ID
		for step := range strings.FieldsSeq(steps) {
			verb, status, _ := strings.Cut(step, ":")
			testenv.Equal(d, steps+": "+verb, fmt.Sprint(in.send("POST /orders/"+id+"/"+verb, "").Code), status)
		}
		in.wantStock(5-stockTaken, 2)
	}
}

func racingChangesEndInOneLegalState(d *deployment) {
	instances := []instance{d.shop(), d.start()}
	instances[0].want(http.StatusOK, "PUT /products/tea", `{"name":"Tea","stock":100}`)
	var shipped int64
	for round := range 15 {
		id := instances[0].buy(oneTea).ID
		instances[0].want(http.StatusOK, "POST /orders/"+id+"/pay", "")
		var wins [2]atomic.Int32
		race(8, func(i int) {
			verb := (i + round) % 2
			if instances[i/4].send("POST /orders/"+id+[]string{"/ship", "/cancel"}[verb], "").Code == http.StatusOK {
				wins[verb].Add(1)
			}
		})
		want := [2]int32{0, 4}
		if get[model.Order](instances[1], "/orders/"+id).Status == model.Shipped {
			want, shipped = [2]int32{4, 0}, shipped+1
		}
		testenv.Equal(d, "those who shipped and those who cancelled", [2]int32{wins[0].Load(), wins[1].Load()}, want)
	}
	instances[1].wantStock(100-shipped, 2)
}

func productInAnOpenOrderStays(d *deployment) {
	in := d.withRedis().shop()
	id := in.buy(oneTea).ID
	get[model.Product](in, "/products/tea") // which is now cached
	testenv.Contains(d, in.want(http.StatusConflict, "DELETE /products/tea", ""), id)
	in.want(http.StatusOK, "POST /orders/"+id+"/cancel", "")
	in.want(http.StatusNoContent, "DELETE /products/tea", "")
	in.want(http.StatusNotFound, "GET /products/tea", "")
	in.want(http.StatusNotFound, "DELETE /products/tea", "")
	in.want(http.StatusUnprocessableEntity, order, oneTea)
	testenv.Equal(d, "the order's product", get[model.Order](in, "/orders/"+id).Items[0].SKU, "tea")
}

func listsArePaged(d *deployment) {
	in := d.shop()
	testenv.Equal(d, "an empty list", in.want(http.StatusOK, "GET /orders", ""), `{"items":[]}`)
	for _, sku := range []string{"Z", "é", "a"} {
		in.want(http.StatusOK, "PUT /products/"+sku, `{"name":"x","stock":1}`)
	}
	testenv.Equal(d, "the products", fmt.Sprint(list[model.Product](in, "/products?limit=2&")), "[{Z x 1} {a x 1} {cup Cup 2} {tea Tea 5} {é x 1}]")

	in.want(http.StatusOK, "PUT /products/tea", `{"name":"Tea","stock":100}`)
	var placed []string
	for range 9 {
		placed = append(placed, in.buy(oneTea).ID)
	}
	for _, id := range placed[2:7] {
		in.want(http.StatusOK, "POST /orders/"+id+"/pay", "")
	}
	d.sql(fmt.Sprintf("UPDATE dlock_orders SET created_at = 1 WHERE id < '%s'", placed[5])) // so that a page ends within a millisecond
	slices.Reverse(placed)
	for query, want := range map[string][]string{"limit=2": placed, "limit=9": placed, "limit=2&status=paid": placed[2:7], "status=shipped": nil} {
		var got []string
		for _, o := range list[model.Order](in, "/orders?"+query+"&") {
			got = append(got, o.ID)
			testenv.Equal(d, "its items", fmt.Sprint(o.Items), "[{tea 1}]")
		}
		testenv.Equal(d, "the orders with "+query, fmt.Sprint(got), fmt.Sprint(want))
	}
}
