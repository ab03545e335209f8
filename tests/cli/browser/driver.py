# SPDX-License-Identifier: GPL-2.0-or-later
"""Controls the system's Chromium or Firefox through driver.js, which uses puppeteer-core."""

import atexit
import functools
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

EXECUTABLES = {"chromium": ["chromium", "chromium-browser"], "firefox": ["firefox-esr", "firefox"]}


class Browser:
    def __init__(self, name: str = "chromium") -> None:
        paths = [path for program in EXECUTABLES[name] if (path := shutil.which(program))]
        if not paths:
            raise FileNotFoundError(f"PATH has none of {', '.join(EXECUTABLES[name])}")
        self.request_id = 0
        self.driver = subprocess.Popen(["node", Path(__file__).with_suffix(".js"), name, paths[0]],
                                       text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __call__(self, method: str, *args: Any) -> Any:
        """Calls METHOD with ARGS, and returns its result.

        METHOD is a command of driver.js or a method of Puppeteer's page, such as "mouse.move".
        """
        assert self.driver.stdin and self.driver.stdout
        self.request_id += 1
        print(json.dumps([self.request_id, method.split("."), *args]), file=self.driver.stdin,
              flush=True)
        # A test that timed out leaves its reply in the pipe.
        for reply in map(json.loads, self.driver.stdout):
            if reply["id"] != self.request_id:
                continue
            if "error" in reply:
                raise RuntimeError(f"{method}{args}: {reply['error']}")
            return reply["value"]
        raise RuntimeError(f"{method}{args}: the driver has exited")

    def open_file(self, path: Path, fragment: str = "") -> None:
        """Loads the SVG or HTML report at PATH, with FRAGMENT as the URL's fragment."""
        self("goto", "about:blank")
        self("goto", path.resolve().as_uri() + (f"#{fragment}" if fragment else ""))
        if path.suffix != ".svg":
            self("waitForSelector", "body[data-ready]")

    def close(self) -> None:
        self.driver.communicate()


@functools.cache
def get_shared_browser(name: str) -> Browser:
    """Returns the browser NAME, which starts on first use and runs until this process exits."""
    browser = Browser(name)
    atexit.register(browser.close)
    return browser
