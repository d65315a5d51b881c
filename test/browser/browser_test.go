// Package browser tests the page in headless Chromium. TEST_SCREENSHOTS names a folder for pictures of each state.
package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, url string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(checkout.Tool(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(poll.Patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 2*poll.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := tab{t, ctx}
	b.watch(url)
	b.do(chromedp.EmulateViewport(1200, 760), chromedp.Navigate(url))
	return b
}

// watch fails the test on any request to another origin, and on anything in the console but a failed call of the API.
func (b tab) watch(origin string) {
	ctx, stop := context.WithCancel(b.ctx)
	b.do() // starts the browser, which must outlive ctx
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var readers sync.WaitGroup
	seen := 0
	readers.Go(func() {
		for message, err := range messages {
			refused := strings.HasPrefix(message.Text, "Failed to load resource") && strings.HasPrefix(message.URL, origin+"/v1/")
			if err == nil && !refused {
				b.t.Errorf("the console shows: %v", message)
			}
		}
	})
	readers.Go(func() {
		for event, err := range requests {
			if err != nil {
				return
			}
			if seen++; !strings.HasPrefix(strings.TrimPrefix(event.Request.URL, "blob:"), origin+"/") {
				b.t.Errorf("the page asked for %s", event.Request.URL)
			}
		}
	})
	b.t.Cleanup(func() {
		stop()
		if readers.Wait(); seen == 0 {
			b.t.Error("no request was seen")
		}
	})
}

func (b tab) expect(script, want string) {
	b.t.Helper()
	if got := b.eval(script); got != want {
		b.t.Errorf("%s is %q, want %q", script, got, want)
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf("String(eval(%q))", script)))
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return result
}

// see waits until the first element that matches is visible and its text holds want.
func (b tab) see(selector, want string) {
	b.t.Helper()
	poll.Until(b.t, selector, func() error {
		got := b.eval(fmt.Sprintf(`{ const e = document.querySelector(%q); e?.checkVisibility() ? e.innerText : "(not shown)" }`, selector))
		if !strings.Contains(got, want) {
			return fmt.Errorf("it shows %q, want %q", got, want)
		}
		return nil
	})
}

// awaitPollsAfter waits until the page has had an answer about addresses that holds text, and has then polled again.
func (b tab) awaitPollsAfter(text string) {
	b.t.Helper()
	b.eval(`window.answers = []; window.plainFetch ??= fetch; window.fetch = async (path, options) => {
		const response = await plainFetch(path, options);
		if (path.startsWith("/v1/addresses")) answers.push(await response.clone().text());
		return response;
	}`)
	poll.Until(b.t, "two polls", func() error {
		if b.eval(fmt.Sprintf(`answers.filter((a) => a.includes(%q)).length > 1`, text)) != "true" {
			return fmt.Errorf("no two answers hold %q", text)
		}
		return nil
	})
}

func (b tab) submit(input, text string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`document.querySelector(%q).value = ""`, input))
	b.do(chromedp.SendKeys(chromedp.CSS(input), text+"\r"))
}

func (b tab) scheme(name string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) picture(name string) {
	b.t.Helper()
	if dir := os.Getenv("TEST_SCREENSHOTS"); dir != "" {
		png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600)
		}
		if err != nil {
			b.t.Fatal(err)
		}
	}
}
