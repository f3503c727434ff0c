package admin_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/testenv"
)

// refusal returns the field, the code and the values of a problem.
func (in instance) refusal(status int, route, body string) string {
	in.Helper()
	m := decode[message.Message](in, in.want(status, route, body))
	return fmt.Sprint(m.Field, " ", m.Code, " ", m.Values)
}

func changeAppliesOnlyToWhatItsCallerSaw(d *deployment) {
	in := d.shop()
	orderPath := "/orders/" + in.buy(oneTea).ID
	in.want(http.StatusOK, "POST "+orderPath+"/pay?if_status=created", "")
	in.want(http.StatusOK, "POST "+orderPath+"/pay?if_status=created", "") // a repeat
	in.want(http.StatusOK, "PATCH /settings?if_audit_days=365", `{"audit_days":500}`)
	in.newToken("ann", api.Viewer)
	state := func() string {
		return in.want(http.StatusOK, "GET /audit", "") + in.want(http.StatusOK, "GET /products", "")
	}
	before := state()

	for request, want := range map[[2]string]string{
		{"POST " + orderPath + "/cancel?if_status=created"}:           "status changed map[name:status now:paid seen:created]",
		{"PATCH /settings?if_audit_days=365", `{"audit_days":365}`}:   "audit_days changed map[name:audit_days now:500 seen:365]",
		{"PATCH /products/cup?if_name=Mug", `{"name":"Bowl"}`}:        "name changed map[name:name now:Cup seen:Mug]",
		{"DELETE /products/cup?if_name=Cup&if_stock=0"}:               "stock changed map[name:stock now:2 seen:0]",
		{"POST /tokens/ann/reset?if_created_at=2001-01-01T00:00:00Z"}: "created_at changed",
		{"DELETE /tokens/ann?if_created_at=2001-01-01T00:00:00Z"}:     "created_at changed",
	} {
		testenv.Contains(d, in.refusal(http.StatusConflict, request[0], request[1]), want)
	}
	testenv.Contains(d, in.want(http.StatusUnprocessableEntity, "POST "+orderPath+"/cancel?if_state=created", ""), "if_status")
	testenv.Equal(d, "the state", state(), before)

	type token struct {
		CreatedAt string `json:"created_at"`
	}
	in.want(http.StatusNoContent, "DELETE /tokens/ann?if_created_at="+list[token](in, "/tokens?")[0].CreatedAt, "")
	in.want(http.StatusNoContent, "DELETE /products/cup?if_name=Cup&if_stock=2", "")
}

func lastOperatorStays(d *deployment) {
	root := d.start()
	d.cfg.AdminToken = ""
	in := d.start()
	for range 10 {
		names := []string{"ann", "bob"}
		callers := []instance{in.as(root.newToken("ann", api.Operator)), in.as(root.newToken("bob", api.Operator))}
		race(2, func(i int) { callers[i].send("DELETE /tokens/"+names[i], "") })
		left := list[access.Token](root, "/tokens?")
		testenv.Equal(d, "operators", len(left), 1)
		last := callers[strings.Count(left[0].Name, "bob")]
		testenv.Contains(d, last.refusal(http.StatusConflict, "DELETE /tokens/"+left[0].Name, ""), "last-operator")
		root.want(http.StatusNoContent, "DELETE /tokens/"+left[0].Name, "") // it has the configured token
	}
}

func refusalsAndRecordsHaveCodes(d *deployment) {
	in := d.shop()
	const invalid = http.StatusUnprocessableEntity
	testenv.Equal(d, "a line", in.refusal(invalid, order, `{"items":[{"sku":"tea","quantity":1},{"sku":"pot","quantity":1}]}`), "items[1].sku no-product map[sku:pot]")
	testenv.Equal(d, "stock", in.refusal(http.StatusConflict, order, `{"items":[{"sku":"tea","quantity":1},{"sku":"cup","quantity":3}]}`),
		"items[1].quantity too-few map[left:2 ordered:3 sku:cup]")
	testenv.Equal(d, "under the lock", in.refusal(invalid, "PATCH /products/tea", `{"add_stock":-6}`), "add_stock takes-too-much map[stock:5]")
	testenv.Equal(d, "before the lock", in.refusal(invalid, "PUT /products/tea", `{"name":" ","stock":1}`), "name required map[]")

	in.runJob("cancel_unpaid")
	run := list[model.Run](in, "/jobs/cancel_unpaid/runs?")[0].Message
	testenv.Equal(d, "a report", fmt.Sprint(run.Code, run.Values), "report-cancelledmap[orders:0]")
	d.sql(`INSERT INTO dlock_orders VALUES ('o', 'rejected', '"tea" is out of stock: 9 ordered, 3 left', '', 1, 1)`)
	reason := list[model.Order](in, "/orders?")[0].Message
	testenv.Equal(d, "an earlier release's reason", fmt.Sprint(reason.Code, reason.Values), "too-fewmap[left:3 ordered:9 sku:tea]")
}

func productsAreFoundByAnyPartInAnyCase(d *deployment) {
	in := d.shop()
	in.want(http.StatusOK, "PUT /products/"+url.PathEscape("Thé-1"), `{"name":"Чай 100% 绿茶","stock":1}`)
	var rows []string
	for i := range 5001 { // so that the others are in a later batch
		rows = append(rows, fmt.Sprintf("('A%d', 'filler')", i))
	}
	d.sql("INSERT INTO dlock_products VALUES " + strings.Join(rows, ", "))
	for search, want := range map[string]string{"T": "Thé-1 tea", "THÉ": "Thé-1", "чАЙ": "Thé-1", "茶": "Thé-1", "%": "Thé-1", "UP": "cup", "_": "", "\x00\xff": ""} {
		var skus []string
		for _, p := range list[model.Product](in, "/products?limit=1&search="+url.QueryEscape(" "+search+" ")+"&") {
			skus = append(skus, p.SKU)
		}
		testenv.Equal(d, search, strings.Join(skus, " "), want)
	}
}

func onlyASaleChangesItsProductAndOrders(d *deployment) {
	in, id := d.start(), api.NewID()
	d.sql("INSERT INTO dlock_products VALUES ('(flash sale)', 'on sale')")
	d.sql("INSERT INTO dlock_stock VALUES ('(flash sale)', 0, 5, 0)")
	d.sql("INSERT INTO dlock_orders VALUES ('" + id + "', 'created', '', '', 1, 1)")
	d.sql("INSERT INTO dlock_order_items VALUES ('" + id + "', 0, '(flash sale)', 1)")
	product := "/products/" + url.PathEscape(model.FlashSaleSKU)
	for _, route := range []string{"PATCH " + product, "DELETE " + product, "POST /orders/" + id + "/pay", "POST /orders/" + id + "/cancel"} {
		testenv.Contains(d, in.refusal(http.StatusConflict, route, `{"add_stock":1}`), "sale-product")
	}
}
