def test_report_in_browser_shows_all_figures_offline(model_directory, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((model_directory / "report.html").as_uri())
    assert page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True] * 9
    assert all(url.startswith(("file:", "data:")) for url in requests)
