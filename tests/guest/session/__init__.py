# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests of a sampling session: its targets, options, permissions, output files and overhead."""
