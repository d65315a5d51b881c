// Package browser tests the page in headless Chromium. TEST_SCREENSHOTS names a folder for pictures of each state.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/ordertally/ordertally/internal/testkit/checkout"
	"github.com/ordertally/ordertally/internal/testkit/poll"
)

const desktop, phone = 1200, 360

type tab struct {
	t   *testing.T
	ctx context.Context
}

// launch starts the browser that all tabs share.
func launch(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(checkout.Tool(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(poll.Patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	tab{t, ctx}.do()
	return ctx
}

// open shows a path of the server in a new tab.
func (s server) open(t *testing.T, path string) tab {
	ctx, cancel := context.WithTimeout(s.browser, 3*poll.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := tab{t, ctx}
	b.watch(s.url)
	b.do(chromedp.EmulateViewport(desktop, 800), chromedp.Navigate(s.url+path))
	return b
}

// watch fails the test on any request to another origin, and on anything in the console but a failed call of the API.
func (b tab) watch(origin string) {
	ctx, stop := context.WithCancel(b.ctx)
	b.do() // opens the tab, which must outlive ctx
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
			own := strings.HasPrefix(event.Request.URL, "data:") // the browser's icon in a date field
			if seen++; !own && !strings.HasPrefix(strings.TrimPrefix(event.Request.URL, "blob:"), origin+"/") {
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

// await waits until the script's value holds want. The script may fail meanwhile, as while the page loads.
func (b tab) await(script, want string) {
	b.t.Helper()
	poll.Until(b.t, script, func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf("String(eval(%q))", script)))
		if err == nil && !strings.Contains(got, want) {
			return fmt.Errorf("it is %q, want %q", got, want)
		}
		return err
	})
}

const notShown = "(not shown)"

// text is a script for what the first element that matches shows.
func text(selector string) string {
	return fmt.Sprintf(`{ const e = document.querySelector(%q); e?.checkVisibility({visibilityProperty: true}) ? e.innerText : %q }`, selector, notShown)
}

func (b tab) see(selector, want string) {
	b.t.Helper()
	b.await(text(selector), want)
}

// press works a control by keyboard.
func (b tab) press(selector string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), "\r"))
}

func (b tab) choose(id, value string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`{ const e = document.getElementById(%q); e.value = %q; e.dispatchEvent(new Event("change")) }`, id, value))
}

// aim scrolls to an element, and returns a point given in parts of its width and height.
func (b tab) aim(selector string, across, down float64) (x, y float64) {
	b.t.Helper()
	at := b.eval(fmt.Sprintf(`{ const e = document.querySelector(%q); e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect();
		(r.x + %f * r.width) + " " + (r.y + %f * r.height) }`, selector, across, down))
	if _, err := fmt.Sscan(at, &x, &y); err != nil {
		b.t.Fatal(err)
	}
	return x, y
}

func (b tab) doubleClick(selector string, across, down float64) {
	b.t.Helper()
	x, y := b.aim(selector, across, down)
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// tap touches a point given in parts of the element's width.
func (b tab) tap(selector string, across float64) {
	b.t.Helper()
	x, y := b.aim(selector, across, .5)
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}}, {Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		if _, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, touch); err != nil {
			b.t.Fatal(err)
		}
	}
}

// expectPlainWords fails if the page shows a word that only an operator knows.
func (b tab) expectPlainWords() {
	b.t.Helper()
	b.expect(`document.body.innerText.match(/shard|stray|offset/i)`, "null")
}

// download presses a button, and returns the file that it saves.
func (b tab) download(selector, name string) (content []byte) {
	b.t.Helper()
	dir := b.t.TempDir()
	if _, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir}); err != nil {
		b.t.Fatal(err)
	}
	b.press(selector)
	poll.Until(b.t, name, func() (err error) {
		if content, err = os.ReadFile(filepath.Join(dir, name)); err == nil && len(content) == 0 {
			return errors.New("it is empty")
		}
		return err
	})
	return content
}

func (b tab) submit(field, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`{ const e = document.querySelector(%q); e.value = ""; e.checkVisibility() }`, field), "true")
	b.do(chromedp.SendKeys(chromedp.CSS(field), text+"\r"))
}

func (b tab) scheme(name string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.t.Fatal(err)
	}
}

// review checks that the view fits a phone, and takes its pictures if they are wanted.
func (b tab) review(name string) {
	b.t.Helper()
	for _, width := range []int64{phone, desktop} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.expect(fmt.Sprintf(`document.documentElement.scrollWidth <= %d`, width), "true")
		if dir := os.Getenv("TEST_SCREENSHOTS"); dir != "" {
			for _, scheme := range []string{"dark", "light"} {
				b.scheme(scheme)
				b.picture(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)))
			}
		}
	}
}

func (b tab) picture(path string) {
	b.t.Helper()
	png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(path, png, 0o600)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}
