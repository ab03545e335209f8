// SPDX-License-Identifier: GPL-2.0-or-later
// The DOM, canvas and formatting functions that the HTML report's views share. Names from the
// profile are only ever written as text, never as markup.
"use strict";
/* exported getElement, createElement, formatPercent, formatWeight, formatDuration, memoizeLastCall,
   resetCanvas, getThemeColor, interpolateColor, showTooltip, hideTooltip, moveFocus */

const CANVAS_FONT = '11px "DejaVu Sans Mono", Menlo, Consolas, monospace';

/** @param {string} id */
function getElement(id) {
	const element = document.getElementById(id);
	if (!element)
		throw new Error(`element #${id} not found`);
	return element;
}

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function createElement(tag, className, ...children) {
	const element = document.createElement(tag);
	if (className)
		element.className = className;
	element.append(...children);
	return element;
}

/** @param {number} weight @param {number} total */
function formatPercent(weight, total) {
	return `${(total ? 100 * weight / total : 0).toFixed(2)}%`;
}

/** Formats a duration in ns, µs, ms or s, according to its size. @param {number} nanoseconds */
function formatDuration(nanoseconds) {
	const units = ["ns", "µs", "ms", "s"];
	let value = nanoseconds, unitIndex = 0;
	for (; value >= 999.95 && unitIndex + 1 < units.length; unitIndex++)
		value /= 1000;
	return `${value.toFixed(!unitIndex ? 0 : value < 10 ? 2 : 1)} ${units[unitIndex]}`;
}

/** Formats `weight` in the unit of `event`. @param {EventData} event @param {number} weight */
function formatWeight({ unit, decimals }, weight) {
	const value = weight / 10 ** decimals;
	return unit === "ns" ? formatDuration(value) :
		`${value.toLocaleString("en-US", { maximumFractionDigits: decimals })} ${unit}`;
}

/**
 * Returns a wrapper that calls `compute` only if the arguments differ from those of the last call.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} compute
 * @returns {(...args: Arguments) => Result}
 */
function memoizeLastCall(compute) {
	/** @type {{args: Arguments, result: Result} | null} */
	let lastCall = null;
	return (...args) => {
		if (!lastCall || lastCall.args.some((value, i) => value !== args[i]))
			lastCall = { args, result: compute(...args) };
		return lastCall.result;
	};
}

/**
 * Resizes and clears a canvas. Returns its context, scaled to CSS pixels.
 * @param {HTMLElement} element @param {number} width @param {number} height
 */
function resetCanvas(element, width, height) {
	const canvas = /** @type {HTMLCanvasElement} */ (element);
	const ctx = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	ctx.scale(devicePixelRatio, devicePixelRatio);
	ctx.font = CANVAS_FONT;
	ctx.textBaseline = "middle";
	return ctx;
}

/** @param {string} name A custom property of report.css, without the leading "--". */
function getThemeColor(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Returns the CSS color at `fraction`, from 0 to 1, of a gradient.
 * @param {number[]} stops Evenly spaced colors, as 0xRRGGBB. @param {number} fraction
 */
function interpolateColor(stops, fraction) {
	const position = Math.min(Math.max(fraction, 0), 0.9999) * (stops.length - 1),
		index = Math.floor(position);
	const channels = [16, 8, 0].map(shift => {
		const from = stops[index] >> shift & 255, to = stops[index + 1] >> shift & 255;
		return Math.round(from + (to - from) * (position - index));
	});
	return `rgb(${channels.join()})`;
}

/**
 * Shows the tooltip next to the pointer, within the window.
 * @param {MouseEvent} event @param {string} title @param {string} text
 */
function showTooltip(event, title, text) {
	const tooltip = getElement("tooltip");
	tooltip.replaceChildren(createElement("b", "", title), text);
	tooltip.hidden = false;
	tooltip.style.left = "0";
	const top = event.clientY + 18, { offsetWidth, offsetHeight } = tooltip;
	tooltip.style.left =
		`${Math.max(0, Math.min(event.clientX + 12, innerWidth - offsetWidth - 8))}px`;
	tooltip.style.top = `${top + offsetHeight < innerHeight ? top : top - offsetHeight - 28}px`;
}

function hideTooltip() {
	getElement("tooltip").hidden = true;
}

/**
 * Moves the focus among the buttons of `container` if `event` is ArrowUp or ArrowDown.
 * @param {HTMLElement} container @param {KeyboardEvent} event
 */
function moveFocus(container, event) {
	if (event.key !== "ArrowUp" && event.key !== "ArrowDown")
		return;
	const buttons = [...container.querySelectorAll("button")];
	const index = buttons.findIndex(button => button === event.target);
	buttons[index + (event.key === "ArrowUp" ? -1 : 1)]?.focus();
	event.preventDefault();
	event.stopPropagation();
}
