package access

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
)

const actorKey = "actor"

const (
	typeUnauthorized = "urn:dlock:problem:unauthorized"
	typeForbidden    = "urn:dlock:problem:forbidden"
	typeCrossSite    = "urn:dlock:problem:cross-site"
	typeUsedLink     = "urn:dlock:problem:spent-link"
)

var (
	errUnauthorized = httpapi.NewProblem(http.StatusUnauthorized, typeUnauthorized, "The token is missing or wrong", "Send the header Authorization: Bearer TOKEN.")
	errForbidden    = httpapi.NewProblem(http.StatusForbidden, typeForbidden, "A viewer may only read", "Use an operator's token.")
	errWrongToken   = httpapi.NewProblem(http.StatusUnauthorized, typeUnauthorized, "The token is wrong", "It may have been reset or removed.")
	errUsedLink     = httpapi.NewProblem(http.StatusUnauthorized, typeUsedLink, "The link has been used, or has expired", "Sign in with a token, or restart the service for a new link.")
	errCrossSite    = httpapi.NewProblem(http.StatusForbidden, typeCrossSite, "The request came from another site", "Nothing was done. A proxy must pass on the Host header.")
)

// Authorize is middleware for the whole router. It judges by path and method, even
// those of no route, so that a route under /api cannot be left open by mistake.
func (h *Handler) Authorize(c *gin.Context) {
	if !strings.HasPrefix(c.Request.URL.Path+"/", "/api/") {
		return
	}
	c.Header("Cache-Control", "no-store")
	by, err := h.identify(c)
	if errors.Is(err, ErrNoToken) {
		c.Header("WWW-Authenticate", "Bearer")
		err = errUnauthorized
	} else if err == nil && by.Role != api.Operator && c.Request.Method != http.MethodGet {
		err = errForbidden
	}
	by.RequestID = httpapi.RequestID(c.Request.Context())
	c.Set(actorKey, by)
	if err != nil {
		httpapi.Fail(c, err)
	}
}

// identify takes a token, or else the console's cookie. A browser also sends that
// with requests that other sites make, so it counts only from the same origin.
func (h *Handler) identify(c *gin.Context) (api.Actor, error) {
	if scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return h.Access.Authenticate(c.Request.Context(), strings.TrimSpace(token))
	} else if crossOrigin.Check(c.Request) != nil {
		return api.Actor{}, errCrossSite
	}
	if c.Request.Method == http.MethodGet {
		httpapi.LogAtDebug(c) // the console polls
	}
	return h.Access.Resume(c.Request.Context(), h.cookie(c))
}

// Caller returns who has made a request. Outside /api that is nobody.
func Caller(c *gin.Context) api.Actor {
	by, _ := c.Value(actorKey).(api.Actor)
	return by
}
