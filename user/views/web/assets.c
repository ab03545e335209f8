// SPDX-License-Identifier: GPL-2.0-or-later
/* Embeds the files of this directory. Each script is several files, concatenated in this order. */
#include "views/web/assets.h"

const char web_flame_css[] = {
#embed "flame.css" suffix(, 0)
};

const char web_flame_js[] = {
#embed "search.js"
	,
#embed "flame_index.js"
	,
#embed "flame.js" suffix(, 0)
};

const char web_report_html[] = {
#embed "report.html" suffix(, 0)
};

const char web_report_css[] = {
#embed "report.css" suffix(, 0)
};

const char web_report_js[] = {
#embed "search.js"
	,
#embed "report_data.js"
	,
#embed "report_common.js"
	,
#embed "report_flame_graph.js"
	,
#embed "report_timeline.js"
	,
#embed "report_lane_buttons.js"
	,
#embed "report_function_table.js"
	,
#embed "report_diff.js"
	,
#embed "report.js" suffix(, 0)
};
