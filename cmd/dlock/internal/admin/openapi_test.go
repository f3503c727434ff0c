package admin_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/go-dlock/dlock/internal/testenv"
)

// spec has no room for fields that it does not name, unlike the file.
var spec = sync.OnceValue(func() *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromFile("../../../../docs/openapi.yaml")
	if err == nil {
		err = doc.Validate(context.Background())
	}
	if err != nil {
		panic(err)
	}
	for _, schema := range doc.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	return doc
})

var (
	pathParameter = regexp.MustCompile(`\{\w+\}|:\w+`)
	successesSeen sync.Map // "operation status"
)

func findOperation(r *http.Request) *routers.Route {
	for path, item := range spec().Paths.Map() {
		matches := slices.EqualFunc(strings.Split(path, "/"), strings.Split(r.URL.EscapedPath(), "/"), func(want, got string) bool {
			return want == got || (strings.HasPrefix(want, "{") && got != "")
		})
		if op := item.GetOperation(r.Method); matches && op != nil {
			return &routers.Route{Spec: spec(), Path: path, PathItem: item, Method: r.Method, Operation: op}
		}
	}
	return nil
}

// checkAgainstSpec checks a response and, if that is a success, its request too.
func checkAgainstSpec(r *http.Request, body string, response *httptest.ResponseRecorder) error {
	route, succeeded := findOperation(r), response.Code < http.StatusBadRequest
	if route == nil && succeeded && !isConsoleFile(r.URL.Path) {
		return errors.New("it has no such operation")
	} else if route == nil {
		return nil
	}
	input := &openapi3filter.RequestValidationInput{Request: r, Route: route}
	if succeeded {
		successesSeen.Store(route.Operation.OperationID+" "+strconv.Itoa(response.Code), true)
		if route.Operation.Responses.Status(response.Code) == nil {
			return errors.New("it has no such status")
		}
		if err := checkRequest(input, body); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: response.Code, Header: response.Header(), Body: io.NopCloser(strings.NewReader(response.Body.String())),
	})
}

func isConsoleFile(path string) bool { return path == "/" || strings.HasPrefix(path, "/assets/") }

func checkRequest(input *openapi3filter.RequestValidationInput, body string) error {
	r, route := input.Request, input.Route
	for name := range r.URL.Query() {
		if slices.Concat(route.PathItem.Parameters, route.Operation.Parameters).GetByInAndName("query", name) == nil {
			return errors.New("it has no parameter " + name)
		}
	}
	if !strings.HasPrefix(body, "{") { // there is none, or it has a byte order mark
		return nil
	}
	r.Body = io.NopCloser(strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	return openapi3filter.ValidateRequestBody(r.Context(), input, route.Operation.RequestBody.Value)
}

func wantEverySuccessSeen(t *testing.T) {
	for _, item := range spec().Paths.Map() {
		for _, op := range item.Operations() {
			for status := range op.Responses.Map() {
				if _, seen := successesSeen.Load(op.OperationID + " " + status); !seen && status[0] == '2' {
					t.Errorf("no test has had a %s from %s", status, op.OperationID)
				}
			}
		}
	}
}

func routesAreThoseOfTheSpec(d *deployment) {
	for _, on := range [][2]bool{{true, true}, {true, false}, {false, true}, {false, false}} {
		d.cfg.HasShop, d.cfg.Demo = on[0], on[1]
		var served []string
		described := []string{"GET /", "GET /assets/*"} // the console's files
		for _, route := range d.start().router.Routes() {
			served = append(served, route.Method+" "+pathParameter.ReplaceAllString(route.Path, "*"))
		}
		for path, item := range spec().Paths.Map() {
			for method, op := range item.Operations() {
				if tag := op.Tags[0]; (tag != "shop" || d.cfg.HasShop) && (tag != "demo" || (d.cfg.HasShop && d.cfg.Demo)) {
					described = append(described, method+" "+pathParameter.ReplaceAllString(path, "*"))
				}
				testenv.Equal(d, path+" is open", op.Security != nil, !strings.HasPrefix(path, "/api/"))
			}
		}
		slices.Sort(served)
		slices.Sort(described)
		testenv.Equal(d, "the routes", strings.Join(served, "\n"), strings.Join(described, "\n"))
	}
}
