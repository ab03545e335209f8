# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests that run the SVG and the HTML report in Chromium and Firefox, and their driver."""
