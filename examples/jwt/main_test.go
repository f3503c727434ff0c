package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/gin-gonic/gin"
	"github.com/golang-jwt/jwt/v5"
)

func Example() {
	gin.SetMode(gin.ReleaseMode)
	secret := []byte("from the configuration")
	router, _ := newRouter(secret)

	user7, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{Subject: "7"}).SignedString(secret)
	for _, token := range []string{user7, user7, "forged"} {
		request, response := httptest.NewRequest(http.MethodPost, "/orders", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		router.ServeHTTP(response, request)
		fmt.Println(response.Code)
	}
	// Output:
	// 201
	// 429
	// 401
}
