package report

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tab is a browser tab that notes all that a report must never do.
type tab struct {
	ctx    context.Context
	folder string // holds the page and its downloads

	mu         sync.Mutex
	complaints []string
}

// newTab starts headless Chromium, or skips the test if there is none.
func newTab(t *testing.T) *tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	b := &tab{folder: t.TempDir()}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(cancel)
	b.ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Listen(b.ctx, b.observe))
	_, err = chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.folder})
	require.NoError(t, err)
	b.do(t, chromedp.EmulateViewport(1280, 900))
	return b
}

func (b *tab) observe(event any) {
	complaint := ""
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		complaint = fmt.Sprint("exception: ", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *runtime.EventConsoleAPICalled:
		complaint = fmt.Sprint("console: ", e.Type)
	case *log.EventEntryAdded:
		if e.Entry.Level != "verbose" {
			complaint = "log: " + e.Entry.Text
		}
	case *page.EventJavascriptDialogOpening:
		complaint = "dialog: " + e.Message
	case *network.EventRequestWillBeSent:
		if !strings.HasSuffix(e.Request.URL, "/out.html") && !strings.HasPrefix(e.Request.URL, "data:") {
			complaint = "request: " + e.Request.URL
		}
	}
	if complaint != "" {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.complaints = append(b.complaints, complaint)
	}
}

// takeComplaints returns what has gone wrong since it was last called.
func (b *tab) takeComplaints() (complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints, b.complaints = b.complaints, nil
	return complaints
}

// open shows a page from a file, and fails the test if it ends with complaints.
func (b *tab) open(t *testing.T, p Page) {
	content, err := p.HTML()
	require.NoError(t, err)
	path := filepath.Join(b.folder, "out.html")
	require.NoError(t, os.WriteFile(path, content, 0o666))
	t.Cleanup(func() { assert.Empty(t, b.takeComplaints()) })
	b.do(t, chromedp.Navigate((&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()))
}

func (b *tab) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	require.NoError(t, chromedp.Do(b.ctx, steps...))
}

func (b *tab) click(t *testing.T, selector string) {
	t.Helper()
	b.do(t, chromedp.Click(chromedp.CSS(selector)))
}

func evaluate[T any](t *testing.T, b *tab, expression string) T {
	t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(t, err)
	return value
}

// texts returns the text of each element that a selector finds.
func (b *tab) texts(t *testing.T, selector string) []string {
	t.Helper()
	return evaluate[[]string](t, b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector))
}

// download presses a button and returns the file that it saves.
func (b *tab) download(t *testing.T, button, name string) []byte {
	t.Helper()
	path := filepath.Join(b.folder, name)
	b.click(t, button)
	var content []byte
	require.Eventually(t, func() bool {
		content, _ = os.ReadFile(path)
		return len(content) > 0
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, os.Remove(path))
	return content
}
