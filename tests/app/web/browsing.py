"""What the tests in Chromium share."""

CHOSEN = '.row[aria-selected="true"]'


def expect(subject):
    from playwright import sync_api

    sync_api.expect.set_options(timeout=30_000)
    return sync_api.expect(subject)
