package handler

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service"
)

var crossOrigin = http.NewCrossOriginProtection()

// refuseOtherSites covers what SameSite does not: another port or subdomain, and signing in.
func refuseOtherSites(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	if crossOrigin.Check(c.Request) != nil {
		fail(c, errCrossSite)
	}
}

// cookieName differs between deployments, since browsers share a host's cookies among its ports.
func (a *API) cookieName() string {
	id := a.Access.DB.ShopID()
	return "dlock_session_" + id[len(id)-8:]
}

func (a *API) cookie(c *gin.Context) string {
	secret, _ := c.Cookie(a.cookieName())
	return secret
}

// setCookie names no path, so that the cookie keeps to any prefix that a proxy
// serves us under. The browser's Origin says whether that proxy speaks TLS.
func (a *API) setCookie(c *gin.Context, secret string, maxAge int) {
	http.SetCookie(c.Writer, &http.Cookie{
		Name: a.cookieName(), Value: secret, MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(c.GetHeader("Origin"), "https://"),
	})
}

type sessionView struct {
	Actor *model.Actor `json:"actor,omitempty"`
}

func (a *API) getSession(c *gin.Context) (sessionView, error) {
	by, err := a.Access.Resume(c.Request.Context(), a.cookie(c))
	if errors.Is(err, model.ErrNoToken) {
		return sessionView{}, nil
	}
	return sessionView{&by}, err
}

func (a *API) signIn(c *gin.Context) (sessionView, error) {
	body, err := readJSON[struct {
		Token string `json:"token"`
		Link  string `json:"link"`
	}](c, a.BodyLimit)
	if err != nil {
		return sessionView{}, err
	} else if (body.Token == "") == (body.Link == "") {
		return sessionView{}, &model.FieldError{Field: "token", Reason: "or link is required, and not both"}
	}
	signIn, secret, refusal := a.Access.SignInWithToken, body.Token, errWrongToken
	if body.Link != "" {
		signIn, secret, refusal = a.Access.SignInWithLink, body.Link, errSpentLink
	}
	ctx := c.Request.Context()
	session, err := signIn(ctx, strings.TrimSpace(secret), requestID(ctx))
	if errors.Is(err, model.ErrNoToken) {
		return sessionView{}, refusal
	} else if err != nil {
		return sessionView{}, err
	}
	c.Set(actorKey, session.Actor)
	a.setCookie(c, session.Secret, int(service.SessionLifetime.Seconds()))
	return sessionView{&session.Actor}, nil
}

func (a *API) signOut(c *gin.Context) error {
	err := a.Access.SignOut(c.Request.Context(), a.cookie(c))
	if err == nil {
		a.setCookie(c, "", -1)
	}
	return err
}
