# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests of user and kernel stack unwinding."""
