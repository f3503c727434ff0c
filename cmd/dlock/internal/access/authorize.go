package access

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

const actorKey, credentialKey = "actor", "credential"

// LeasesPath begins the only routes that a locker may use.
const LeasesPath = "/api/v1/leases"

const typeUsedLink = "urn:dlock:problem:spent-link"

var (
	errUnauthorized = webapi.NewProblem(http.StatusUnauthorized, webapi.TypeUnauthorized, "The token is missing or wrong", "Send the header Authorization: Bearer TOKEN.")
	errForbidden    = webapi.NewProblem(http.StatusForbidden, webapi.TypeForbidden, "A viewer may only read", "Use an operator's token.")
	errOnlyLeases   = webapi.Because(message.New("only-locker", "Use a viewer's or an operator's token."), http.StatusForbidden, webapi.TypeForbidden, "A locker may only take locks")
	errWrongToken   = webapi.NewProblem(http.StatusUnauthorized, webapi.TypeUnauthorized, "The token is wrong", "It may have been reset or removed.")
	errUsedLink     = webapi.NewProblem(http.StatusUnauthorized, typeUsedLink, "The link has been used, or has expired", "Sign in with a token, or restart the service for a new link.")
	errCrossSite    = webapi.NewProblem(http.StatusForbidden, webapi.TypeCrossSite, "The request came from another site", "Nothing was done. A proxy must pass on the Host header.")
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
	} else if err == nil {
		err = permit(by.Role, c.Request)
	}
	by.RequestID = httpapi.RequestID(c.Request.Context())
	c.Set(actorKey, by)
	if err != nil {
		httpapi.Fail(c, err)
	}
}

func permit(role api.Role, r *http.Request) error {
	switch {
	case role == api.Locker && !strings.HasPrefix(r.URL.Path+"/", LeasesPath+"/"):
		return errOnlyLeases
	case role != api.Locker && role != api.Operator && r.Method != http.MethodGet:
		return errForbidden
	}
	return nil
}

// identify takes a token, or else the console's cookie. A browser also sends that
// with requests that other sites make, so it counts only from the same origin.
func (h *Handler) identify(c *gin.Context) (api.Actor, error) {
	if scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		c.Set(credentialKey, strings.TrimSpace(token))
		return h.Access.Authenticate(c.Request.Context(), strings.TrimSpace(token))
	} else if crossOrigin.Check(c.Request) != nil {
		return api.Actor{}, errCrossSite
	}
	if c.Request.Method == http.MethodGet {
		httpapi.LogAtDebug(c) // the console polls
	}
	c.Set(credentialKey, h.cookie(c))
	return h.Access.Resume(c.Request.Context(), h.cookie(c))
}

// Credential returns the secret by which the caller is known.
func Credential(c *gin.Context) string { return c.GetString(credentialKey) }

// Caller returns who has made a request. Outside /api that is nobody.
func Caller(c *gin.Context) api.Actor {
	by, _ := c.Value(actorKey).(api.Actor)
	return by
}
