package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/lockconsole"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

// ownHeader marks the page's requests and our answers. By its absence the page
// knows an answer of the app's sign-in, which may have any status.
const ownHeader = "Dlock-Console"

var (
	errNobody      = webapi.NewProblem(http.StatusUnauthorized, webapi.TypeUnauthorized, "You are not signed in", "Sign in to the application first.")
	errForbidden   = webapi.NewProblem(http.StatusForbidden, webapi.TypeForbidden, "You may not do that", "The application does not allow it.")
	errCrossSite   = webapi.NewProblem(http.StatusForbidden, webapi.TypeCrossSite, "The request came from another site", "Nothing was done.")
	errUnconfirmed = webapi.Because(message.New("revoke-unconfirmed", "The lock may have been revoked all the same."), http.StatusServiceUnavailable, webapi.TypeOutage, "The store is unavailable")
)

type handler struct {
	Config
	locks   *dlock.Client
	user    func(*http.Request) User
	console *lockconsole.Console
	views   map[string]lockconsole.View
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	lockconsole.Secure(w.Header(), "'self'")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set(ownHeader, "1")
	if err := h.serve(w, r); err != nil {
		p := webapi.ProblemFor(err)
		if webapi.IsOurFault(err, p.Status) {
			h.Logger.ErrorContext(r.Context(), "dlock: the console failed", "path", display.Short(r.URL.Path), "cause", err)
		}
		webapi.WriteProblem(w, p)
	}
}

// serve goes by the end of the path as it was sent, so it need not know where it is mounted.
func (h *handler) serve(w http.ResponseWriter, r *http.Request) error {
	sent := lockconsole.SentPath(r)
	dir, name := path.Split(sent)
	route := sent[max(0, strings.LastIndex(sent, "/api/v1/")):]
	switch {
	case route == lockconsole.RevokePath && r.Method == http.MethodPost:
		return h.serveRevoke(w, r)
	case route == lockconsole.RevokePath || (r.Method != http.MethodGet && r.Method != http.MethodHead):
		return webapi.ErrNoMethod
	case h.views[route] != nil:
		if user := h.user(r); !user.MayLook && !user.MayRevoke {
			return refusalOf(user)
		}
		return h.views[route](w, r)
	case name == "session":
		return lockconsole.JSON(h.getSession)(w, r)
	case name == "":
		lockconsole.ServePage(w, r, (*lockconsole.Mounting)(&h.Token))
	case strings.HasSuffix(dir, "/assets/"):
		return lockconsole.ServeAsset(w, r, name)
	case strings.HasPrefix(route, "/api/v1/") && !strings.Contains(r.Header.Get("Accept"), "text/html"):
		return webapi.ErrNoRoute
	default:
		lockconsole.AddSlash(w, r)
	}
	return nil
}

func refusalOf(user User) error {
	if user == (User{}) {
		return errNobody
	}
	return errForbidden
}

type session struct {
	Actor struct {
		Name string `json:"name"`
		Role string `json:"role"`
	} `json:"actor"`
}

func (h *handler) getSession(r *http.Request) (s session, _ error) {
	switch user := h.user(r); {
	case user.MayRevoke:
		s.Actor.Name, s.Actor.Role = user.Name, "operator"
	case user.MayLook:
		s.Actor.Name, s.Actor.Role = user.Name, "viewer"
	default:
		return s, refusalOf(user)
	}
	return s, nil
}

func (h *handler) serveRevoke(w http.ResponseWriter, r *http.Request) error {
	if isCrossSite(r) {
		return errCrossSite
	}
	user := h.user(r)
	if !user.MayRevoke {
		return refusalOf(user)
	}
	err := h.console.Revoke(r, func(key, claim string) error { return h.revoke(r.Context(), user, key, claim) })
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// isCrossSite reports whether another site has had a browser send r, with the app's cookies.
// Over plain HTTP browsers give only the origin, and a proxy may have changed the host. The
// page's own header then decides, which another site can add only if the app's CORS lets it.
func isCrossSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return (err != nil || (origin.String() != "" && origin.Host != r.Host)) && r.Header.Get(ownHeader) == ""
}
