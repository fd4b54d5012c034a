import re
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

pytest_plugins = ["browser"]
PATIENCE = 120_000


@pytest.fixture(scope="module")
def address():
    from textmorph.morphing.loading import SHIPPED_MORPHER

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-u", "-m", "textmorph", "demo", f"--port={port}"]
    command.append(f"--checkpoint={SHIPPED_MORPHER}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(m.group() for line in server.stdout if (m := re.search(r"http://\S+", line)))
        finally:
            server.kill()


def morph(page, address, start, end):
    page.goto(address)
    page.get_by_label("Start").fill(start)
    page.get_by_label("End").fill(end)
    page.get_by_role("button", name="Morph").click()


def test_two_users_get_their_own_paths_as_text_and_nothing_leaves(
    address, chromium, page, requested
):
    script = "We saw <script>document.title='run'</script> and <b>${1+1}</b>."
    other = chromium.new_page()
    morph(page, address, script, "We saw a bird.")
    morph(other, address, "I like green tea.", "She likes black coffee.")
    expect(other.locator(".path li").first).to_have_text("I like green tea.", timeout=PATIENCE)
    expect(page.locator(".path li").first).to_have_text(script, timeout=PATIENCE)
    expect(other.locator(".path")).to_have_count(2)
    expect(other.locator(".candidates").first.locator("li")).to_have_count(5)
    assert other.locator(".path mark").count() > 0
    assert page.title() == "textmorph"
    assert {urlsplit(url).hostname for url in requested} - {None} == {"127.0.0.1"}


def test_an_empty_sentence_gets_a_message(address, page):
    morph(page, address, "", "We saw a bird.")
    expect(page.get_by_text("The start sentence is empty.")).to_be_visible(timeout=PATIENCE)
