// SPDX-License-Identifier: GPL-2.0-or-later
// Transparent buttons over the names of the timeline's lanes, for keyboards and screen readers.
"use strict";
/* exported LaneButtons */

class LaneButtons {
	/** @param {(key: "cpu" | "tid", id: string) => void} onLaneClick */
	constructor(onLaneClick) {
		this.onLaneClick = onLaneClick;
		this.container = getElement("lanes");
		this.container.addEventListener("keydown", event =>
			moveFocus(this.container, event));
	}

	/**
	 * Creates a button for each lane of `chart`, and keeps the focus on the same lane. Only the
	 * first button is a tab stop, since there may be hundreds.
	 * @param {Lanes | HeatMap} chart @param {{cpu: string, tid: string}} selectedIds
	 */
	renderButtons(chart, selectedIds) {
		const focusedId = this.container.querySelector(":focus")?.id;
		const buttons = chart instanceof Lanes ? chart.lanes.flatMap(({ id, name }, i) => {
			const button = createElement("button", "", name);
			button.id = `lane-${chart.key}-${id}`;
			button.tabIndex = i ? -1 : 0;
			button.setAttribute("aria-pressed", String(selectedIds[chart.key] === id));
			Object.assign(button.style, {
				top: `${AXIS_HEIGHT + i * chart.laneHeight}px`,
				width: `${chart.plotLeft}px`,
				height: `${chart.laneHeight}px`,
			});
			button.addEventListener("click", () => this.onLaneClick(chart.key, id));
			return id ? [button] : [];
		}) : [];
		this.container.replaceChildren(...buttons);
		buttons.find(({ id }) => id === focusedId)?.focus();
	}

	focusFirstButton() {
		this.container.querySelector("button")?.focus();
	}
}
