# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests of each event source, and of the counts and weights that it reports."""
