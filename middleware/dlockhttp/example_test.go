package dlockhttp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
)

func ExampleLock() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()

	locked := dlockhttp.Lock(client, dlockhttp.Param("product:", "sku"), dlockhttp.WithWait(0))
	mux := http.NewServeMux()
	mux.Handle("PUT /products/{sku}", locked(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "updated")
	})))

	elsewhere, _ := client.Mutex("product:tea").Lock(context.Background())
	defer elsewhere.Unlock()
	for _, path := range []string{"/products/rice", "/products/tea"} {
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, httptest.NewRequest(http.MethodPut, path, nil))
		fmt.Print(response.Body)
	}
	// Output:
	// updated
	// {"type":"urn:dlock:problem:lock-busy","title":"Another request holds the lock","status":409,"detail":"Nothing was done. Try again."}
}
