package dlockhttp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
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

// The limit comes first, so that it covers repeats too.
func ExampleIdempotent() {
	limiter, _ := ratelimit.NewMemory(ratelimit.Limit{Name: "orders", Rate: 2, Per: time.Hour})
	store, _ := idempotency.NewMemory(nil)

	order := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Println("ordered")
		w.WriteHeader(http.StatusCreated)
	})
	handler := dlockhttp.RateLimit(limiter)(dlockhttp.Idempotent(store)(order))

	for range 3 {
		request, response := httptest.NewRequest(http.MethodPost, "/orders", nil), httptest.NewRecorder()
		request.Header.Set("Idempotency-Key", `"8e03978e"`)
		handler.ServeHTTP(response, request)
		fmt.Println(response.Code, response.Header().Values("Idempotent-Replayed"))
	}
	// Output:
	// ordered
	// 201 []
	// 201 [true]
	// 429 []
}
