# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests of `kflame daemon`: its store, its flight recorder and --push."""
