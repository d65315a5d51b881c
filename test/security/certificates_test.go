package security

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

func certFile(name string) string { return filepath.Join(node.certs, name) }

type identity struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// writeCertificates makes an authority, a broker and a client that it vouches for, and an unrelated authority.
func writeCertificates() error {
	ca, err := issue("ca", nil)
	if err != nil {
		return err
	}
	for name, issuer := range map[string]*identity{"broker": ca, "client": ca, "stranger": nil} {
		if _, err := issue(name, issuer); err != nil {
			return err
		}
	}
	return nil
}

// issue writes NAME.crt, NAME.key, and both as NAME.pem. With no issuer it makes an authority.
func issue(name string, issuer *identity) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	self := &identity{key: key, cert: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		BasicConstraintsValid: true, IsCA: issuer == nil,
	}}
	if issuer == nil {
		issuer = self
	}
	certDER, err := x509.CreateCertificate(rand.Reader, self.cert, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	return self, errors.Join(
		os.WriteFile(certFile(name+".crt"), certPEM, 0o600),
		os.WriteFile(certFile(name+".key"), keyPEM, 0o600),
		os.WriteFile(certFile(name+".pem"), slices.Concat(keyPEM, certPEM), 0o600))
}
