"""What `reports.rs` checks with a browser and with other programs' readers. The argument names a function."""

import sys
from collections import defaultdict
from pathlib import Path

from junitparser import JUnitXml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from playwright.sync_api import expect

sys.path.append(str(Path(__file__).parents[3] / "upheld-report" / "tests" / "views"))
from browser import looks, opened, point_at, settle


def many_runs():
    hostile = "runs/=<img src=x onerror=alert(1)>&'\".csv"
    suites = JUnitXml.fromfile("r.xml")
    results = {suite.name: [type(result).__name__ for case in suite for result in case.result] for suite in suites}
    expected = {"gone.csv": ["Error"], hostile: ["Failure"] * 2, "runs/blank.csv": ["Error"], "runs/good.csv": []}
    assert results == expected, results

    with opened("r.html") as page:
        table = page.locator("table").first
        expect(table.locator("td:first-child")).to_have_text(list(expected))
        table.get_by_role("button", name="calm").click()
        expect(table.locator("td:first-child").first).to_have_text(hostile)
        table.get_by_role("link", name="1×").first.click()
        expect(page.locator("[data-kind=chart] figcaption").first).to_contain_text("<b>x")
        page.locator("details").evaluate_all("all => all.forEach(section => section.open = true)")
        expect(page.locator("main")).to_contain_text("</script><i>]]>")
        expect(page.locator("img, b")).to_have_count(0)
        assert len(list(looks(page))) == 3


def spikes():
    with opened("r.html") as page:
        for rule, share, value in [("low", 0.25, "725"), ("also_low", 0.75, "450")]:
            page.locator(".finding").get_by_role("link", name=rule, exact=True).click()
            chart = (
                page.locator("details", has=page.get_by_role("heading", name=rule, exact=True)).locator("figure").first
            )
            chart.scroll_into_view_if_needed()
            settle(page)
            point_at(chart.locator(".plot"), share)
            expect(chart.locator(".legend output")).to_have_text(value)


def every_command():
    pictures = {
        "mine": "chart",
        "diff": "chart",
        "intervals": "lanes",
        "verify": "witness",
        "probe": "graph",
        "planar": "animation",
        "spatial": "animation",
        "sweep": "chart",
    }
    with opened(*(f"{name}.html" for name in pictures)) as page:
        for name, kind in pictures.items():
            page.goto(Path(f"{name}.html").resolve().as_uri())
            page.locator("details").evaluate_all("all => all.forEach(section => section.open = true)")
            expect(page.locator(f"[data-kind={kind}]").first, name).to_be_visible()
            assert len(list(looks(page))) == 3


def annotations():
    topics = defaultdict(list)
    with open("a.mcap", "rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, message, decoded in reader.iter_decoded_messages():
            topics[channel.topic].append(((message.log_time - 1_700_000_000 * 10**9) / 1e9, decoded))

    def seen(topic, field):
        return [(time, getattr(message, field)) for time, message in topics[f"/upheld/{topic}"]]

    assert seen("slow/verdict", "value") == [(1, 1), (2, -1), (3, 1), (20, 1)], seen("slow/verdict", "value")
    assert seen("slow/margin", "data") == [(1, 1), (2, -0.5), (3, 1), (20, 1)], seen("slow/margin", "data")
    assert seen("moves/verdict", "text") == [(0, "holds"), (20, "holds")]
    assert seen("violations", "duration") == [(2, 1)]
    assert seen("results", "verdict") == [(20, "violated"), (20, "upheld")]


globals()[sys.argv[1]]()
