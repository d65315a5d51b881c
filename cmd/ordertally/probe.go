package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// probeCommand is the health check of an image that has no shell and no curl.
type probeCommand struct {
	URL string `arg:"" help:"Such as http://127.0.0.1:8080/healthz."`
}

func (p *probeCommand) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answers %s", p.URL, response.Status)
	}
	return nil
}
