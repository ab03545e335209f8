# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests of the file formats that kflame reads and writes."""
