"""Opens reports in headless Chromium and uses them as a reader would.

It runs in the folder that scripts/real/report-page has filled, and checks the layout of each page
that it is given: report_page.py PAGE...
"""

import csv
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit
from xml.etree import ElementTree

from playwright.sync_api import Browser, Page, expect, sync_playwright
from report_data import PRIVATE

# A busy machine can keep the browser waiting for a long time.
PATIENCE_MS = 120_000

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# Returns each text of a visible plot that is cut off or runs into another, as the browser drew it.
COLLISIONS = """() => [...document.querySelectorAll("figure svg")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  if (!frame.width) return [];
  const texts = [...svg.querySelectorAll("text")].map((t) => [t, t.getBoundingClientRect()]);
  return texts.filter(([, a], index) =>
    a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom ||
    texts.slice(0, index).some(([, b]) =>
      Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 &&
      Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > a.height / 4)
  ).map(([text]) => text.textContent);
})"""

# Returns the lowest WCAG contrast ratio of any plot's text against the page.
CONTRAST = """() => {
  const light = (css) => css.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
    .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4))
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const paper = light(getComputedStyle(document.body).backgroundColor);
  const texts = [...document.querySelectorAll("svg text")];
  const inks = texts.map((t) => light(getComputedStyle(t).fill));
  return Math.min(...inks.map((ink) => Math.max(ink / paper, paper / ink)));
}"""

# Returns the text of each visible cell that is wider than its box, or runs off the screen.
CLIPPED = """(cells) => cells.filter((cell) =>
  cell.scrollWidth > cell.clientWidth + 1 || cell.getBoundingClientRect().right > innerWidth
).map((cell) => cell.textContent)"""


@contextmanager
def opened(
    browser: Browser, path: Path, width: int = 1100, scheme: Literal["light", "dark"] = "light"
) -> Iterator[Page]:
    """A page that must log nothing, fetch nothing and run no markup of the user's."""
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    path = path.resolve()
    page.set_default_timeout(PATIENCE_MS)
    faults: list[str] = []
    requests: list[str] = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    yield page
    assert not faults, (path, faults)
    fetched = {urlsplit(url).path for url in requests if not url.startswith(("blob:", "data:"))}
    assert fetched == {urlsplit(path.as_uri()).path}, (path, requests)
    assert page.locator("img").count() == 0 and not page.evaluate("window.broken"), path
    assert "\x1b" not in (page.text_content("main") or ""), path
    page.close()


def check_layout(browser: Browser, path: Path) -> None:
    screens: list[tuple[int, Literal["light", "dark"]]] = [(1100, "light"), (360, "dark")]
    for width, scheme in screens:
        with opened(browser, path, width, scheme) as page:
            assert page.locator("figure svg:visible").count() > 0, path
            assert not page.evaluate(COLLISIONS), (path, width, page.evaluate(COLLISIONS))
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (path, width)
            assert page.evaluate(CONTRAST) >= 4.5, (path, scheme)
            clipped = page.locator("#task-table td").evaluate_all(CLIPPED)
            assert not clipped, (path, width, clipped)
    for plot in path.parent.glob("*.svg"):
        tags = {node.tag.split("}")[1] for node in ElementTree.parse(plot).iter()}
        assert tags <= {"svg", "title", "rect", "line", "polygon", "circle", "text"}, (plot, tags)


def changes(page: Page) -> list[float]:
    cells = page.locator("#task-table td:nth-child(3)").all_text_contents()
    return [float(cell.replace("\N{MINUS SIGN}", "-").rstrip("%")) for cell in cells]


def check_table(page: Page) -> None:
    """Sorting and filtering, by keyboard alone."""
    everything = changes(page)
    assert len(everything) > 2 and everything == sorted(everything, reverse=True)
    page.focus("#search")
    for key in ["Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    assert changes(page) == sorted(everything)
    page.select_option("#show", "Cost less")
    assert changes(page) == sorted(change for change in everything if change < 0)
    page.select_option("#show", "All tasks")
    page.focus("#search")
    page.keyboard.type("ONERROR")
    names = page.locator("#task-table td a").all_text_contents()
    assert names and all(name.startswith("</script><img") for name in names), names


def check_runs(page: Page, transcripts: bool) -> None:
    task = page.locator("#task-table td a").first
    task.focus()
    page.keyboard.press("Enter")
    text = page.text_content("dialog[open]") or ""
    for mark in ["First difference", "refetch: ", "compressed from", "cache miss: idle"]:
        assert mark in text, mark
    assert (f"{PRIVATE} </script><img" in text) == transcripts and "\x1b" not in text
    assert page.is_visible("#private") == transcripts
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    assert task.evaluate("(link) => link === document.activeElement")


def table(page: Page) -> tuple[str, list[str]]:
    """The candidate that the box names, and what the table shows."""
    return page.input_value("#candidate"), page.locator("#task-table tr").all_text_contents()


def check_address(page: Page) -> None:
    """Back, a reload and a shared link show the view that the reader had."""
    first = table(page)
    page.select_option("#candidate", index=5)
    page.click("#task-table th:has-text('Task') button")
    second = table(page)
    assert second[0] != first[0] and second[1] != first[1]
    page.locator("#task-table td a").nth(3).click()
    shared, runs = page.url, page.text_content("dialog[open]")
    page.reload()
    assert (table(page), page.text_content("dialog[open]")) == (second, runs)
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    page.goto("about:blank")
    page.go_back()
    assert table(page) == second
    page.go_back()
    page.go_back()
    expect(page.locator("#candidate")).to_have_value(first[0])
    assert table(page) == first
    page.goto("about:blank")
    page.goto(shared)
    assert (table(page), page.text_content("dialog[open]")) == (second, runs)
    page.goto(shared.split("#")[0] + "#candidate=gone&task=gone&sort=gone&rows=x&runs=9-")
    expect(page.locator("dialog")).to_be_hidden()
    assert table(page) == first


def check_phone(page: Page) -> None:
    """Output gets the whole width, and each task opens at its top."""
    tasks = page.locator("#task-table td a")
    tasks.first.click()
    assert page.locator("dialog td > pre:visible").first.evaluate("(pre) => pre.clientWidth") > 330
    assert not page.locator("dialog td:visible").evaluate_all(CLIPPED)
    assert page.evaluate("runs.scrollTo(0, 400), runs.scrollTop") > 0
    page.click("#close")
    tasks.nth(1).click()
    assert page.evaluate("runs.scrollTop") == 0


def check_repeats(page: Page) -> None:
    """The table sorts by what it shows, and a task opens on the runs that made its difference."""
    page.click("#task-table th:has-text('Requests') button")
    gaps = page.locator("#task-table td[data-title=Requests] .gap").all_text_contents()
    assert gaps == ["(+3)", "(+1)"], gaps
    for task, run in [("outlier", "Run 3: passed, $9.00"), ("broken", "Run 2: failed, $1.00")]:
        page.click(f"#task-table a:text-is('{task}')")
        assert page.input_value("#candidate-run") == run, page.input_value("#candidate-run")
        page.select_option("#candidate-run", index=0)
        page.reload()
        assert page.input_value("#candidate-run").startswith("Run 1")
        page.click("#close")


def check_refetch(page: Page) -> None:
    """A refetch leads to the lines that were cut, which it fetched, and Back returns to it."""
    page.locator("#task-table td a").first.click()
    refetch = page.locator("dialog td:has(.mark.refetch)").first
    path = (refetch.locator("> pre").text_content() or "").split("/originals/")[1][:12]
    fetched = refetch.locator(".output pre").text_content() or ""
    refetch.get_by_text("Fetches what was cut from step").click()
    origin = page.locator("dialog td.chosen")
    assert path in (origin.locator(".output pre").text_content() or "")
    cut = origin.locator("mark:visible", has_text=re.compile(r"\S")).first
    expect(cut).to_be_in_viewport()
    line = max((cut.text_content() or "").splitlines(), key=len)
    assert line in fetched and line not in (origin.locator(".output pre").text_content() or "")
    page.go_back()
    expect(refetch).to_have_class("chosen")
    expect(refetch).to_be_in_viewport()


def check_nightly(page: Page) -> None:
    """From a plot to its runs, on screen and on paper. Two runs of one script don't differ."""
    page.select_option("#candidate", "truncate")
    page.locator("#forest .wide text", has_text=re.compile(r"^\s*ttl\s*$")).first.click()
    assert page.input_value("#candidate") == "ttl"
    expect(page.locator("#task-table")).to_be_in_viewport()
    page.emulate_media(media="print")
    expect(page.locator("#task-table caption")).to_have_text("base → ttl", use_inner_text=True)
    page.emulate_media(media="screen")
    page.locator("#task-table td a").first.click()
    assert "get the same results" in (page.text_content("#runs-note") or "")
    nights = page.locator("#candidate-run option").all_text_contents()
    assert len(nights) == 2 and all("UTC" in night for night in nights), nights
    page.click("#close")
    page.click("#prompt-parts figcaption a[href^='#']")
    expect(page.locator("#runs-title")).to_have_text("duration-units")
    page.click("#close")
    page.select_option("#candidate", "truncate")
    page.click("[data-candidate=ttl] a[href^='#']")
    assert page.input_value("#candidate") == "ttl"


def check_trend(browser: Browser, path: Path) -> None:
    """Each night leads to its report, and Back returns."""
    page = browser.new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(path.resolve().as_uri())
    page.click("figcaption a[href='#nights']")
    expect(page.locator("#nights")).to_be_in_viewport()
    for night in ["one", "two"]:
        page.click(f"td a[href*='{night}/']")
        expect(page.locator("#task-table td a")).to_have_text("duration-units")
        page.go_back()
    page.close()


def check_folds(page: Page) -> None:
    """What the reader unfolded is still so after a reload."""
    page.click("#spend figcaption a[href='#sessions']")
    expect(page.locator("#sessions")).to_be_in_viewport()
    summary = page.locator("main details summary").nth(1)
    summary.click()
    expect(page).to_have_url(re.compile("open=2$"))
    page.reload()
    expect(page.locator("details[open] summary")).to_have_text(summary.inner_text())


def check_saving(browser: Browser, path: Path) -> None:
    """A page that was forwarded alone saves the plot and the numbers that lay beside it."""
    with opened(browser, Path(shutil.copy(path, "forwarded.html"))) as page:
        figure = page.locator("figure").first
        saved = {}
        for kind in ["svg", "png", "csv"]:
            with page.expect_download() as download:
                figure.locator(f"a[download]:text-is('{kind.upper()}')").click()
            saved[kind] = (download.value.path(), path.parent / download.value.suggested_filename)
        readers: dict[str, Callable[[Path], object]] = {
            "svg": lambda file: "".join(ElementTree.parse(file).getroot().itertext()).split(),
            # The signature, the width and the height.
            "png": lambda file: file.read_bytes()[:24],
            "csv": lambda file: list(csv.reader(file.read_text().splitlines())),
        }
        for kind, (ours, beside) in saved.items():
            assert readers[kind](ours) == readers[kind](beside), (path, kind)


def main() -> None:
    expect.set_options(timeout=PATIENCE_MS)
    private, transcripts = Path("private/index.html"), Path("open/index.html")
    for file in private.parent.iterdir():
        assert PRIVATE.encode() not in file.read_bytes(), file
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for name in sys.argv[1:]:
            check_layout(browser, Path(name))
        for path in [private, transcripts]:
            with opened(browser, path) as page:
                check_table(page)
                check_runs(page, transcripts=path == transcripts)
        uses = [
            (private, 1100, check_address),
            (transcripts, 390, check_phone),
            (Path("repeats/index.html"), 1100, check_repeats),
            (Path("results/small/report/index.html"), 1100, check_nightly),
            (Path("night/index.html"), 390, check_refetch),
            (Path("explain/explain.html"), 390, check_folds),
        ]
        for path, width, check in uses:
            with opened(browser, path, width) as page:
                check(page)
        with opened(browser, Path("replay/index.html")) as page:
            expect(page.locator("#task-table td div.small")).not_to_be_empty()
            check_refetch(page)
            expect(page.locator("dialog td.chosen .mark.predicted")).to_be_visible()
        check_trend(browser, Path("results/small/report/trend.html"))
        for name in ["results/small/report/index.html", "results/small/report/trend.html"]:
            check_saving(browser, Path(name))
    print("The pages work, with no console error, request, overlap or live markup.")


if __name__ == "__main__":
    main()
