package access

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/internal/webapi"
)

var crossOrigin = http.NewCrossOriginProtection()

// refuseOtherSites stops the forged requests that the cookie's SameSite lets through:
// those from another port or subdomain, and signing in, which needs no cookie.
func refuseOtherSites(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	if crossOrigin.Check(c.Request) != nil {
		httpapi.Fail(c, errCrossSite)
	}
}

// cookieName differs between deployments, since browsers share a host's cookies among its ports.
func (h *Handler) cookieName() string {
	id := h.Access.DB.ID()
	return "dlock_session_" + id[len(id)-8:]
}

func (h *Handler) cookie(c *gin.Context) string {
	secret, _ := c.Cookie(h.cookieName())
	return secret
}

// setCookie names no path, so that the cookie keeps to any prefix that a proxy
// serves us under. The browser's Origin says whether that proxy speaks TLS.
func (h *Handler) setCookie(c *gin.Context, secret string, maxAge int) {
	http.SetCookie(c.Writer, &http.Cookie{
		Name: h.cookieName(), Value: secret, MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(c.GetHeader("Origin"), "https://"),
	})
}

type sessionView struct {
	Actor *api.Actor `json:"actor,omitempty"`
	Ended endedError `json:"ended,omitempty"`
}

func (h *Handler) getSession(c *gin.Context) (sessionView, error) {
	by, err := h.Access.Resume(c.Request.Context(), h.cookie(c))
	if errors.Is(err, ErrNoToken) {
		why, _ := errors.AsType[endedError](err)
		return sessionView{Ended: why}, nil
	}
	return sessionView{Actor: &by}, err
}

func (h *Handler) signIn(c *gin.Context) (sessionView, error) {
	body, err := httpapi.ReadJSON[struct {
		Token string `json:"token"`
		Link  string `json:"link"`
	}](c, h.BodyLimit)
	if err != nil {
		return sessionView{}, err
	} else if (body.Token == "") == (body.Link == "") {
		return sessionView{}, webapi.BadField("token", "or link is required, and not both")
	}
	signIn, secret, refusal := h.Access.SignInWithToken, body.Token, errWrongToken
	if body.Link != "" {
		signIn, secret, refusal = h.Access.SignInWithLink, body.Link, errUsedLink
	}
	ctx := c.Request.Context()
	session, err := signIn(ctx, strings.TrimSpace(secret), httpapi.RequestID(ctx))
	if errors.Is(err, ErrNoToken) {
		return sessionView{}, refusal
	} else if err != nil {
		return sessionView{}, err
	}
	c.Set(actorKey, session.Actor)
	h.setCookie(c, session.Secret, 2*int(SessionLifetime.Seconds())) // it outlasts the session, so that we can say why that ended
	return sessionView{Actor: &session.Actor}, nil
}

func (h *Handler) signOut(c *gin.Context) error {
	err := h.Access.SignOut(c.Request.Context(), h.cookie(c))
	if err == nil {
		h.setCookie(c, "", -1)
	}
	return err
}
