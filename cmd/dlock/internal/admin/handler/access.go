package handler

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service"
)

const actorKey = "actor"

// authorize goes by the path and the method, and covers unknown ones too, so
// that no route can be left out.
func (a *API) authorize(c *gin.Context) {
	if !strings.HasPrefix(c.Request.URL.Path+"/", "/api/") {
		return
	}
	c.Header("Cache-Control", "no-store")
	by, err := a.identify(c)
	if errors.Is(err, model.ErrNoToken) {
		c.Header("WWW-Authenticate", "Bearer")
		err = errUnauthorized
	} else if err == nil && by.Role != model.Operator && c.Request.Method != http.MethodGet {
		err = errForbidden
	}
	by.RequestID = requestID(c.Request.Context())
	if c.Set(actorKey, by); err != nil {
		fail(c, err)
	}
}

// identify takes a token, or else the console's cookie, which a browser sends whoever asks it to.
func (a *API) identify(c *gin.Context) (model.Actor, error) {
	if scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return a.Access.Authenticate(c.Request.Context(), strings.TrimSpace(token))
	} else if crossOrigin.Check(c.Request) != nil {
		return model.Actor{}, errCrossSite
	}
	if c.Request.Method == http.MethodGet {
		routine(c) // the console polls
	}
	return a.Access.Resume(c.Request.Context(), a.cookie(c))
}

// actor returns who has made a request. Outside /api that is nobody.
func actor(c *gin.Context) model.Actor {
	by, _ := c.Value(actorKey).(model.Actor)
	return by
}

func actorName(c *gin.Context) (string, error) { return actor(c).Name, nil }

func getActor(c *gin.Context) (model.Actor, error) { return actor(c), nil }

func (a *API) listTokens(c *gin.Context) (model.Page[model.Token], error) {
	return paged(c, a.Access.Tokens)
}

func (a *API) createToken(c *gin.Context) (service.NewToken, error) {
	body, err := readJSON[struct {
		Name string     `json:"name"`
		Role model.Role `json:"role"`
	}](c, a.BodyLimit)
	if err != nil {
		return service.NewToken{}, err
	}
	return a.Access.CreateToken(c.Request.Context(), actor(c), body.Name, body.Role)
}

func (a *API) resetToken(c *gin.Context) (service.NewToken, error) {
	return a.Access.ResetToken(c.Request.Context(), actor(c), param(c, "name"))
}

func (a *API) removeToken(c *gin.Context) error {
	return a.Access.RemoveToken(c.Request.Context(), actor(c), param(c, "name"))
}

func (a *API) listAudit(c *gin.Context) (model.Page[model.AuditEntry], error) {
	return paged(c, a.Access.AuditLog)
}
