package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"github.com/ordertally/ordertally/internal/kafka"
)

const (
	// issuerTimeout leaves a login, which has 5 seconds, time to use the last token instead.
	issuerTimeout = 4 * time.Second
	// assumedLife is that of a token whose issuer states none.
	assumedLife = 10 * time.Second
)

// refusalCodes (RFC 6749, section 5.2) are all that is repeated of an issuer's answer, which may quote the secret.
var refusalCodes = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// issuer gets tokens by client credentials. oauth2's own cache takes no context for a call, and drops a token that
// is still good when the issuer is away.
type issuer struct {
	config clientcredentials.Config
	client *http.Client

	calls           singleflight.Group // runs one call of current at a time, which guards the fields below
	last            string
	renewAt, expiry time.Time
}

func newIssuer(config clientcredentials.Config, encryption *tls.Config) *issuer {
	// Left to detect the style, oauth2 answers an outage with a second request that the issuer may refuse.
	config.AuthStyle = oauth2.AuthStyleInHeader
	return &issuer{config: config, client: &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: encryption, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// token returns a token. Logins that come together share one request, which goes on if one of them gives up.
func (i *issuer) token(ctx context.Context) (string, error) {
	select {
	case result := <-i.calls.DoChan("", func() (any, error) { return i.current(context.WithoutCancel(ctx)) }):
		token, _ := result.Val.(string)
		return token, result.Err
	case <-ctx.Done():
		return "", i.describe(ctx.Err())
	}
}

// current asks for a new token once half of the last one's life is over, since a session ends with its token.
func (i *issuer) current(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, issuerTimeout)
	defer cancel()
	if time.Now().Before(i.renewAt) {
		return i.last, nil
	}
	fresh, err := i.config.Token(context.WithValue(ctx, oauth2.HTTPClient, i.client))
	if err == nil {
		if i.last, i.expiry = fresh.AccessToken, fresh.Expiry; i.expiry.IsZero() {
			i.expiry = time.Now().Add(assumedLife)
		}
	} else if time.Until(i.expiry) < issuerTimeout { // too near its end: the broker's refusal would be final
		return "", i.describe(err)
	}
	i.renewAt = time.Now().Add(time.Until(i.expiry) / 2)
	return i.last, nil
}

func (i *issuer) describe(err error) error {
	name := "the token issuer at " + i.config.TokenURL
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		code := answer.Response.StatusCode
		status := fmt.Sprint(code, " ", http.StatusText(code))
		if code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout {
			return fmt.Errorf("%s answers %s", name, status)
		}
		if slices.Contains(refusalCodes, answer.ErrorCode) {
			status += ", " + answer.ErrorCode
		}
		return fmt.Errorf("%s %w the client's credentials or scope: %s", name, kafka.ErrLoginRefused, status)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach %s: %w", name, failure.Err)
	}
	return fmt.Errorf("%s gave no token", name)
}
