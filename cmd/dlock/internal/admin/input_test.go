package admin_test

import (
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
)

func productKeepsItsText(d *deployment) {
	in := d.withRedis().shop()
	const sku, body = "茶 +'--/%🍵?", `{"name":"绿茶 🍵 <b>\"'; DROP TABLE products","stock":0}` + "\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	testenv.OK(d, err)
	path := "/products/" + url.PathEscape(sku)
	for _, saved := range []string{body, "\ufeff" + body, utf16} {
		answer := in.want(http.StatusOK, "PUT "+path, saved)
		testenv.Equal(d, "the product", get[model.Product](in, path), model.Product{SKU: sku, Name: `绿茶 🍵 <b>"'; DROP TABLE products`})
		in.want(http.StatusOK, "PUT "+path, answer)
	}
	for _, other := range []string{"TEA", "t%C3%A9a", "tea%20", "%00", "%FF"} {
		in.want(http.StatusNotFound, "GET /products/"+other, "")
	}
}

func badInputNamesTheFieldAndChangesNothing(d *deployment) {
	in := d.shop()
	const put, invalid, malformed = "PUT /products/tea", http.StatusUnprocessableEntity, http.StatusBadRequest
	for _, row := range []struct {
		route, body string
		status      int
		names       string
	}{
		{put, `{"name":"Tea"}`, invalid, "stock is required"},
		{put, `{"name":" ","stock":1}`, invalid, "name is required"},
		{put, `{"name":"a\u0000","stock":1}`, invalid, "name must be UTF-8 text"},
		{put, `{"name":"` + strings.Repeat("茶", 201) + `","stock":1}`, invalid, "name must have at most 200"},
		{put, `{"name":"Tea","stock":-1}`, invalid, "stock must be from 0"},
		{put, `{"name":"Tea","stock":1.5}`, invalid, "stock must be a whole number"},
		{put, `{"name":"Tea","stock":"1"}`, invalid, "stock must be a whole number"},
		{put, `{"sku":"cup","name":"Tea","stock":1}`, invalid, "sku must be the one in the path"},
		{put + strings.Repeat("a", 2000), `{"name":"Tea","stock":1}`, invalid, "sku must have at most 64"},
		{put + "%20", `{"name":"Tea","stock":1}`, invalid, "sku must not begin or end"},
		{put, `{"name":"Tea","stok":1}`, malformed, "stok"},
		{put, "{\"name\":\"\xb2\xe8\",\"stock\":1}", malformed, "UTF-8"},
		{put, `{"name":"Tea","stock":1} {}`, malformed, "more follows"},
		{put, ``, malformed, "empty"},
		{put, strings.Repeat(" ", 2<<20), http.StatusRequestEntityTooLarge, "262144"},
		{order, `{"items":[{"sku":"tea"`, malformed, "EOF"},
		{order, `[]`, malformed, "array"},
		{order, `null`, invalid, "items must list"},
		{order, `{"items":{}}`, invalid, "items must be an array"},
		{order, `{"items":[{}` + strings.Repeat(",{}", 100) + `]}`, invalid, "1 to 100"},
		{order, `{"items":[{"quantity":1}]}`, invalid, "items[0].sku is required"},
		{order, `{"items":[{"sku":"tea","quantity":1},{"sku":"cup"}]}`, invalid, "items[1].quantity"},
		{order, `{"items":[{"sku":"tea","quantity":-1}]}`, invalid, "items[0].quantity"},
		{order, `{"items":[{"sku":"tea","quantity":9223372036854775807},{"sku":"tea","quantity":2}]}`, invalid, "items[0].quantity"},
		{order, `{"items":[{"sku":"tea","quantity":1e30}]}`, invalid, "quantity must be a whole number"},
		{order, `{"items":[{"sku":"tea","quantity":1},{"sku":"pot","quantity":1}]}`, invalid, "items[1].sku names no product"},
		{"GET /orders?status=lost", "", invalid, "status must be one of"},
		{"GET /orders?after=YQ", "", invalid, "cursor"},
		{"GET /products?after=_w", "", invalid, "cursor"},
		{"GET /audit?after=AA", "", invalid, "cursor"},
		{"GET /orders/%00", "", http.StatusNotFound, "no such order"},
		{"POST /orders/" + api.NewID() + "/pay", "", http.StatusNotFound, "no such order"},
		{"DELETE /products/%FF", "", http.StatusNotFound, "no such product"},
		{"DELETE /tokens/%FF", "", http.StatusNotFound, "no such token"},
		{"POST /jobs/sweep/runs", "", http.StatusNotFound, "no such job"},
		{"DELETE /queue/dead-letters/%00", "", http.StatusNotFound, "no such dead letter"},
		{"POST /tokens", `{"name":"(schedule)","role":"viewer"}`, invalid, "name must be"},
		{"POST /tokens", `{"name":"ann"}`, invalid, "viewer, operator or locker"},
		{"PATCH /settings", `{"history_days":0}`, invalid, "history_days must be from 1"},
		{"PATCH /settings", `{"history":1}`, malformed, "history"},
		{"GET /locks?limit=0", "", invalid, "from 1 to 1000"},
		{"GET /locks?limit=1001", "", invalid, "from 1 to 1000"},
		{"GET /locks?after=a:b", "", invalid, "cursor"},
		{"GET /locks?prefx=a", "", invalid, "prefx"},
		{"GET /locks?prefix=%zz", "", invalid, "percent-encoded"},
		{"GET /locks/inspect", "", invalid, "empty"},
		{"GET /locks/inspect?key=dlock:token", "", invalid, "reserved"},
		{"POST /locks/revoke?key=k", "", invalid, "claim is required"},
		{"POST /locks/revoke?key=a&key=b", "", invalid, "more than once"},
		{"POST /locks/revoke?claim=1", "", invalid, "empty"},
		{"GET /../api/v2", "", http.StatusNotFound, "Not Found"},
		{"DELETE /orders", "", http.StatusMethodNotAllowed, "Not Allowed"},
	} {
		testenv.Contains(d, in.want(row.status, row.route, row.body), row.names)
	}
	in.wantStock(5, 2)
	testenv.Equal(d, "the settings", get[model.Settings](in, "/settings"), model.Settings{UnpaidMinutes: 30, HistoryDays: 30, AuditDays: 365})
}
