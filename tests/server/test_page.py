"""The real page, on a real server, in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from samples import BRIDGE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium is on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def page(browser):
    """A page of a phone's width. It fails the test if its script does, or it loads anything from elsewhere."""
    page, errors, requested = browser.new_page(viewport={"width": 360, "height": 740}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requested.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(address.startswith(("http://127.0.0.1:", "file:", "data:")) for address in requested)


def ask(page, context, question="When did the bridge open?"):
    page.get_by_label("Passage", exact=True).fill(context)
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")


def test_the_highlight_is_right_after_emoji_and_markup_stays_text(page, url):
    page.goto(url)
    context = "🌉🌉👩‍🚀 <script>alert(1)</script><img src=x>\n" + BRIDGE
    ask(page, context)
    expect(page.locator("mark")).to_have_text("1932")
    assert page.locator("#answers .passage").text_content() == page.locator("#maps .passage").text_content() == context
    assert page.locator("#results img, #results script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_only_runners_up_with_a_chance_are_offered(page, url):
    page.goto(url)
    ask(page, "🌉👩‍🚀\nThe ferry stops at Gull Island. The ferry stops at Norvik.", "Where does the ferry stop?")
    rivals = page.locator(".rivals button")
    expect(rivals).to_have_count(2)
    rivals.nth(1).click()
    assert rivals.nth(1).text_content().startswith(page.locator("mark").text_content() + " ")


def test_an_example_is_reached_by_keyboard(page, url):
    page.goto(url)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_count(2)
    expect(page.locator("mark").first).to_contain_text("Bay of Fundy")


def test_a_file_can_be_opened_and_waiting_and_errors_show(page, url):
    page.goto(url)
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("alert")).to_contain_text("Paste a passage")
    page.set_input_files("#file", {"name": "a.txt", "mimeType": "text/plain", "buffer": b"K\xf6ln"})
    expect(page.get_by_role("alert")).to_contain_text("not UTF-8")
    page.set_input_files("#file", {"name": "a.txt", "mimeType": "text/plain", "buffer": BRIDGE.encode()})
    expect(page.locator("#context")).to_have_value(BRIDGE)
    held = []
    page.route("**/explain", lambda route: held.append(route))
    with page.expect_request("**/explain"):
        ask(page, BRIDGE)
    expect(page.get_by_role("status")).to_have_text("Reading…")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_the_page_asks_for_the_token(page, serve, exported_builtin):
    page.goto(serve(exported_builtin, MCRUN_TOKEN="sésame€")[1])
    ask(page, BRIDGE)
    page.get_by_label("Access token").fill("barley")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("refused this access token")
    page.get_by_label("Access token").fill("sésame€")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("1932")


def test_an_explanation_file_shows_two_questions_side_by_side(page, tiny_run, tmp_path, mcrun):
    context, file = "🏭 </script><b>" + BRIDGE, tmp_path / "e.html"
    mcrun("explain", tiny_run, "--context", context, "-q", "When?", "-q", "</script> of what?", "--output-file", file)
    page.goto(file.as_uri())
    assert page.locator("h2").all_text_contents() == ["When?", "</script> of what?"]
    expect(page.get_by_label("Inside the model")).to_have_value("question gate")
    assert page.locator("#maps .passage").all_text_contents() == [context, context]
    page.get_by_label("Inside the model").select_option("attention")
    assert page.locator(".heat").first.locator("thead th").all_text_contents() == ["When", "?"]


def test_old_answers_and_the_second_question_go_when_the_text_changes(page, url):
    page.goto(url)
    expect(page.locator("#model")).to_have_text("builtin")
    page.get_by_role("button", name="Tides").click()
    expect(page.locator(".verdict").first).to_contain_text(re.compile(r"Bay of Fundy score 0\.\d\d"))
    expect(page.locator(".verdict").first).to_be_in_viewport()
    page.get_by_label("Passage", exact=True).press("x")
    expect(page.locator("#results")).to_be_empty()
    expect(page.locator("#second")).to_have_value("")


def test_a_document_is_opened_again_when_it_is_chosen_again(page, url, tmp_path):
    (file := tmp_path / "bridge.html").write_text(f"<h1>Crossings</h1>\n<p>{BRIDGE}</p>")
    page.goto(url)
    for year in ("1932", "1957"):
        file.write_text(file.read_text().replace("1932", year))
        page.set_input_files("#file", file)
        expect(page.locator("#context")).to_have_value("Crossings\n\n" + BRIDGE.replace("1932", year))
    page.get_by_label("Question", exact=True).fill("When did the bridge open?")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"1957 .* bridge\.html, line 2"))


def test_a_long_question_is_said_to_be_capped_and_the_attention_map_opens_at_the_answer(page, url):
    page.goto(url)
    ask(page, "Sheep graze on the upper fields. " * 12 + BRIDGE, "When did the bridge open" + " and" * 70)
    expect(page.locator(".notice")).to_contain_text("first 64 words")
    page.get_by_label("Inside the model").select_option("attention")
    expect(page.locator("#meaning")).to_contain_text("attends to")
    page.locator("#maps .scroll").scroll_into_view_if_needed()
    expect(page.locator(".heat .answer th")).to_be_in_viewport()


def test_a_server_that_never_answers_times_out(page, url):
    page.add_init_script(
        "const timeout = AbortSignal.timeout; AbortSignal.timeout = () => timeout.call(AbortSignal, 50)"
    )
    page.goto(url)
    page.route("**/explain", lambda route: None)
    ask(page, BRIDGE)
    expect(page.get_by_role("alert")).to_contain_text("gave no answer")


def test_the_index_is_searched_and_a_guess_looks_like_one(page, doubting_index_url):
    page.goto(doubting_index_url)
    page.get_by_label("Question", exact=True).fill("When did the bridge open?")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text(
        re.compile(r"Not found\..*Best guess: “1932”.*notes/<b>\.txt, line 1")
    )
    expect(page.get_by_role("status")).to_have_text("Answer: not found")
