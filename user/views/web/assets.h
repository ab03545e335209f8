/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The scripts, style sheets and markup of the SVG and the HTML report, as C strings. */
#ifndef VIEWS_WEB_ASSETS_H
#define VIEWS_WEB_ASSETS_H

extern const char web_flame_css[];
extern const char web_flame_js[];
extern const char web_report_html[];
extern const char web_report_css[];
extern const char web_report_js[];

#endif
