"""Uses every picture of the gallery as a reader would."""

import sys
from pathlib import Path

from browser import looks, opened, point_at, settle
from playwright.sync_api import expect

folder = Path(sys.argv[1])


def pixels(figure):
    figure.scroll_into_view_if_needed()
    settle(figure.page)
    return figure.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def drag(plot, start, end):
    point_at(plot, start)
    plot.page.mouse.down()
    point_at(plot, end)
    plot.page.mouse.up()
    plot.page.mouse.move(0, 0)


def violated_rules_come_first(page):
    classes = page.locator(".finding").evaluate_all("rows => rows.map(row => row.classList[1])")
    assert classes == ["violated", "violated", "inconclusive", "warned", "upheld"], classes


def tables_sort_by_name_number_and_urgency(page):
    table = page.locator("table").first
    for column, order in [("run", "1 2 10"), ("run", "10 2 1"), ("length", "10 1 2"), ("slows_down", "2 1 10")]:
        table.get_by_role("button", name=column).click()
        expect(table.locator("td:first-child")).to_have_text([f"run{number}" for number in order.split()])


def zoom_and_cursor_are_linked(page):
    chart, lanes = page.locator("[data-kind=chart]").first, page.locator("[data-kind=lanes]").first
    whole = pixels(lanes), pixels(chart)
    point_at(chart.locator(".plot"), 0.75)
    expect(chart.locator(".legend output").first).to_have_text("7.25")
    point_at(chart.locator(".plot"), 0.1)
    expect(lanes.locator(".lane output").last).to_have_text("drive, 3.000 s to 20.000 s")
    drag(chart.locator(".plot"), 0.25, 0.5)
    start, end = (float(time.removesuffix(" s")) for time in lanes.locator(".view").inner_text().split(" to "))
    assert abs(start - 15) < 0.1 and abs(end - 30) < 0.1, (start, end)
    assert pixels(lanes) != whole[0] and pixels(chart) != whole[1]
    chart.get_by_role("button", name="Next violation").click()
    expect(lanes.locator(".view")).to_have_text("10.300 s to 15.900 s")
    chart.locator(".plot").dblclick()
    assert (pixels(lanes), pixels(chart)) == whole


def frames_play_and_slide(page):
    for figure in page.locator("[data-kind=heat_map], [data-kind=animation]").all():
        last, slider = pixels(figure), figure.get_by_role("slider")
        slider.fill("0")
        expect(figure.locator(".player output")).to_have_text("0.000 s")
        assert pixels(figure) != last
        slider.fill(str(int(slider.get_attribute("max")) - 3))
        figure.get_by_role("button", name="Play").click()
        expect(slider).to_have_value(slider.get_attribute("max"))
        assert pixels(figure) == last


def a_scene_in_space_turns(page):
    scene = page.locator("[data-kind=animation]").last
    before = pixels(scene)
    drag(scene.locator("canvas"), 0.4, 0.5)
    assert pixels(scene) != before


def runs_step_through_the_machine(page):
    graph = page.locator("[data-kind=graph]")
    expect(graph.locator(".state")).to_have_count(4)
    expect(graph.locator(".trail path")).to_have_count(6)
    graph.get_by_role("slider").fill("1")
    expect(graph.locator(".trail path")).to_have_count(2)
    graph.locator(".state").nth(1).hover()
    expect(graph.locator("pre")).to_have_text("s1 → s2 write / ok s1 → s3 wait / ok")
    expect(page.locator(".witness tr:has(.violated)")).to_contain_text("read / secret")


def markup_stays_text(page):
    hostile = (folder / "hostile.txt").read_text()
    page.locator(".finding a").nth(1).click()
    expect(page.locator("details").last.locator("dd")).to_be_visible()
    assert page.locator("h2").last.text_content() == page.locator("td").last.text_content() == hostile
    expect(page.locator("img")).to_have_count(0)


with opened(folder / "gallery.html") as page:
    violated_rules_come_first(page)
    tables_sort_by_name_number_and_urgency(page)
    zoom_and_cursor_are_linked(page)
    frames_play_and_slide(page)
    a_scene_in_space_turns(page)
    runs_step_through_the_machine(page)
    markup_stays_text(page)
    assert len({pixels(page.locator("[data-kind=chart]").first) for _ in looks(page)}) == 3
