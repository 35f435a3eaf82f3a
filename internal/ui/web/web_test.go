package web_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/ui/web"
)

func get(path string, header http.Header) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	r.Header = header
	web.Handler().ServeHTTP(w, r)
	return w
}

func TestFilesComeWithTheirTypeAndPolicy(t *testing.T) {
	for path, kind := range map[string]string{"/": "text/html", "/js/main.js": "javascript", "/console.css": "text/css", "/lib/inter.woff2": "font/woff2"} {
		h := get(path, nil).Header()
		policy := h.Get("Content-Security-Policy")
		if !strings.Contains(h.Get("Content-Type"), kind) || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s comes with %v", path, h)
		}
	}
}

func TestAFileIsCompressedAndSentOnce(t *testing.T) {
	first := get("/console.css", http.Header{"Accept-Encoding": {"gzip, br"}})
	z, err := gzip.NewReader(first.Body)
	if err != nil {
		t.Fatal(err)
	}
	if text, err := io.ReadAll(z); err != nil || string(text) != get("/console.css", nil).Body.String() {
		t.Errorf("the compressed file differs: %v", err)
	}
	if again := get("/console.css", http.Header{"If-None-Match": {first.Header().Get("ETag")}}); again.Code != http.StatusNotModified {
		t.Errorf("status %d for a file that the browser has", again.Code)
	}
}

func TestOnlyFilesAreServed(t *testing.T) {
	for _, path := range []string{"/js", "/js/", "/none.js", "/../web.go"} {
		if got := get(path, nil).Code; got != http.StatusNotFound {
			t.Errorf("%s: status %d", path, got)
		}
	}
}
