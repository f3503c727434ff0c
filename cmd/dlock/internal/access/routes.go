package access

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access/audit"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
)

// A Handler serves the routes for sessions, tokens and the audit log.
type Handler struct {
	Access    *Access
	BodyLimit int64
}

// Register adds the routes: those for signing in to root, and the rest to v1.
func (h *Handler) Register(root, v1 gin.IRouter) {
	session := root.Group("/session", refuseOtherSites)
	session.GET("", httpapi.LogAtDebug, httpapi.OK(h.getSession))
	session.POST("", httpapi.OK(h.signIn))
	session.DELETE("", httpapi.NoContent(h.signOut))

	v1.GET("/me", httpapi.OK(getActor))
	v1.GET("/tokens", httpapi.OK(h.listTokens))
	v1.POST("/tokens", httpapi.JSON(http.StatusCreated, h.createToken))
	v1.POST("/tokens/:name/reset", httpapi.OK(h.resetToken))
	v1.DELETE("/tokens/:name", httpapi.NoContent(h.removeToken))
	v1.GET("/audit", httpapi.OK(h.listAudit))
}

func getActor(c *gin.Context) (api.Actor, error) { return Caller(c), nil }

func (h *Handler) listTokens(c *gin.Context) (api.Page[Token], error) {
	return httpapi.Paged(c, h.Access.Tokens)
}

func (h *Handler) createToken(c *gin.Context) (NewToken, error) {
	body, err := httpapi.ReadJSON[struct {
		Name     string       `json:"name"`
		Role     api.Role     `json:"role"`
		Prefixes api.Prefixes `json:"prefixes"`
	}](c, h.BodyLimit)
	if err != nil {
		return NewToken{}, err
	}
	return h.Access.CreateToken(c.Request.Context(), Caller(c), Token{Name: body.Name, Role: body.Role, Prefixes: body.Prefixes})
}

func (h *Handler) resetToken(c *gin.Context) (NewToken, error) {
	seen, err := httpapi.ReadExpected(c, "created_at")
	if err != nil {
		return NewToken{}, err
	}
	return h.Access.ResetToken(c.Request.Context(), Caller(c), httpapi.Param(c, "name"), seen)
}

func (h *Handler) removeToken(c *gin.Context) error {
	seen, err := httpapi.ReadExpected(c, "created_at")
	if err != nil {
		return err
	}
	return h.Access.RemoveToken(c.Request.Context(), Caller(c), httpapi.Param(c, "name"), seen)
}

func (h *Handler) listAudit(c *gin.Context) (api.Page[api.AuditEntry], error) {
	return httpapi.Paged(c, audit.Log{DB: h.Access.DB}.List)
}
