# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests of the function names and source lines of frames."""
