package report

import (
	"cmp"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/convaudit/convaudit/internal/audit"
)

// harness loads the report in a frame, runs a function's body on it, and shows
// the result. Headless Chromium prints the page once that has happened.
const harness = `<!DOCTYPE html><meta charset="utf-8"><pre id="result"></pre>
<iframe src="/report" onload="run(this.contentDocument)"></iframe>`

const harnessScript = `<script>
function run(page) {
  const visible = (selector) => [...page.querySelectorAll(selector)].filter((e) => e.checkVisibility()).length;
  const state = () => [visible("section"), visible(".finding"), visible("tbody tr"), page.querySelector("output").textContent].join("/");
  const click = (selector) => { page.querySelector(selector).click(); return state(); };
  const type = (text) => {
    const input = page.querySelector("#filter");
    input.value = text;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    return state();
  };
  document.getElementById("result").textContent = steps(page, state, type, click).join("\n");
}
</script>`

// browse opens a report in Chromium and returns the values of steps, a
// JavaScript list, one to a line.
func browse(t *testing.T, r *audit.Report, steps string) string {
	t.Helper()
	report := render(t, HTML, r)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/":
			_, _ = io.WriteString(w, harnessScript+"<script>const steps = (page, state, type, click) => "+steps+"</script>"+harness)
		case "/report":
			_, _ = io.WriteString(w, report)
		case "/favicon.ico":
		default:
			t.Errorf("the page is not self-contained: it asks for %s", req.URL)
		}
	}))
	defer server.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("CHROMIUM"), "chromium"), append(args, server.URL)...).Output()
	if err != nil {
		t.Fatalf("running Chromium (put it on PATH, or name it in $CHROMIUM): %v", err)
	}
	result := regexp.MustCompile(`(?s)<pre id="result">(.*?)</pre>`).FindSubmatch(dom)
	if result == nil {
		t.Fatalf("no result in:\n%s", dom)
	}
	return html.UnescapeString(string(result[1]))
}

func TestHTMLFilter(t *testing.T) {
	got := browse(t, sample(300), `[
		state(), type("FIELD299"), type("widget field1"), type("stashed"), type("nothing"), type(""),
		click("[value=info]"), click("#kept"),
		[...page.querySelectorAll("tbody td:nth-child(3)")].map((e) => e.textContent).join()]`)
	// Each line has the visible kinds, findings and rows of the map, and the counter.
	const want = `3/300/5/300 of 300 findings
1/1/0/1 of 300 findings
1/75/1/75 of 300 findings
1/0/1/0 of 300 findings
0/0/0/0 of 300 findings
3/300/5/300 of 300 findings
3/200/5/200 of 300 findings
3/200/4/200 of 300 findings
lost,at risk,stashed,re-expressed,kept`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestHTMLStaysText(t *testing.T) {
	got := browse(t, hostileReport(), `[
		page.title, page.querySelectorAll("script, img").length, page.querySelector(".finding p").textContent]`)
	if want := "convaudit: Incomplete\n1\n" + Printable(hostile); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
