package redistest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// StartTLS is like Start, but the server also speaks TLS at addr, with a
// certificate that cfg trusts.
func StartTLS(t testing.TB) (s *Server, addr string, cfg *tls.Config) {
	t.Helper()
	lender := httptest.NewTLSServer(nil) // of the standard library's certificate for loopback
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	testenv.OK(t, err)
	file := filepath.Join(t.TempDir(), "server.pem")
	testenv.OK(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	port, err := testenv.ReservePort()
	testenv.OK(t, err)
	t.Cleanup(port.Free)
	s = Start(t, "--tls-port", strconv.Itoa(port.Number), "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no")
	cfg = &tls.Config{RootCAs: x509.NewCertPool()}
	cfg.RootCAs.AddCert(lender.Certificate())
	return s, port.Addr, cfg
}
