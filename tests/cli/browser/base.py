# SPDX-License-Identifier: GPL-2.0-or-later
"""The base class of tests that run in both Chromium and Firefox."""

import sys

from browser.driver import get_shared_browser
from command import CommandTest


class BrowserTest(CommandTest):
    """Each subclass NAME runs in Chromium, and gets a subclass NAMEInFirefox in its module."""

    browser_name = "chromium"

    def __init_subclass__(cls):
        super().__init_subclass__()
        if "browser_name" not in vars(cls):
            name = f"{cls.__name__}InFirefox"
            attributes = {"browser_name": "firefox", "__module__": cls.__module__}
            setattr(sys.modules[cls.__module__], name, type(name, (cls,), attributes))

    def setUp(self):
        super().setUp()
        self.page = get_shared_browser(self.browser_name)

    def tearDown(self):
        self.assertEqual(self.page("drainUnexpectedEvents"), [],
                         "unexpected request, error, console message or dialog")

    def get_text(self, selector):
        return self.page("getTextContent", selector)

    def press_keys(self, *keys):
        for key in keys:
            self.page("keyboard.press", key)
