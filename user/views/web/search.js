// SPDX-License-Identifier: GPL-2.0-or-later
// Frame search for the SVG and the HTML report. views/name_search.c applies the same rules
// in the terminal.
"use strict";
/* exported INVALID_QUERY_MESSAGE, findMatches, formatShares, formatMatchSummary */

const INVALID_QUERY_MESSAGE = "Invalid regular expression, and no literal match";

// A query such as "[truncated]" is literal: as a character class, it would match nearly every name.
const BRACKETED_NAME = /^\[[\w. ]{3,}\](\+0x[0-9a-f]*)?$/;

/**
 * @typedef {object} SearchTree Nodes are in preorder. Node 0 is the root, which never matches.
 * @property {string[]} names By label. An empty name never matches.
 * @property {ArrayLike<number>} labels By node.
 * @property {ArrayLike<number>} ends By node: the index after its last descendant.
 *
 * @typedef {object} Matches
 * @property {(name: string) => boolean} testName
 * @property {Uint8Array} byLabel By label: whether its name matches.
 * @property {Uint8Array} byStack By node: whether it or one of its ancestors matches.
 *
 * @typedef {{weight: number, total: number}} Share
 * @typedef {{all: Share, zoomed: Share | null}} Shares
 */

/**
 * Returns a predicate on names, or null for an invalid regular expression. `query` is literal text
 * if it occurs in one of `names`, and otherwise a regular expression. It is case-insensitive unless
 * it has an uppercase letter.
 * @param {string} query @param {string[]} names
 * @returns {((name: string) => boolean) | null}
 */
function compileQuery(query, names) {
	const ignoresCase = !/[A-Z]/.test(query.replace(/\\./g, "")),
		lowerQuery = query.toLowerCase();
	/** @param {string} name */
	const containsQuery = name =>
		name.includes(query) || (ignoresCase && name.toLowerCase().includes(lowerQuery));
	if (BRACKETED_NAME.test(query) || names.some(containsQuery))
		return containsQuery;
	try {
		const pattern = new RegExp(query, ignoresCase ? "i" : "");
		return name => pattern.test(name);
	} catch (error) {
		if (error instanceof SyntaxError)
			return null;
		throw error;
	}
}

/**
 * Finds the labels and stacks of `tree` that match. Returns null if `query` is empty or invalid.
 * @param {SearchTree} tree @param {string} query @returns {Matches | null}
 */
function findMatches({ names, labels, ends }, query) {
	const testName = query ? compileQuery(query, names) : null;
	if (!testName)
		return null;
	const byLabel = Uint8Array.from(names, name => Number(name !== "" && testName(name)));
	const byStack = new Uint8Array(labels.length);
	for (let node = 1; node < labels.length; node++) {
		if (byLabel[labels[node]]) {
			byStack.fill(1, node, ends[node]);
			node = ends[node] - 1;
		}
	}
	return { testName, byLabel, byStack };
}

/** @param {Shares} shares */
function formatShares({ all, zoomed }) {
	/** @param {Share} share */
	const formatShare = ({ weight, total }) =>
		`${(total ? 100 * weight / total : 0).toFixed(2)}%`;
	return `${zoomed ? `${formatShare(zoomed)} of the zoomed frame, ` : ""}${
		formatShare(all)} of all`;
}

/**
 * Formats the shares of the stacks that contain a match, even in a caller of the zoomed frame.
 * @param {Shares[]} sides One element for a profile; before and after for a comparison.
 */
function formatMatchSummary(sides) {
	const [first, second] = sides.map(formatShares);
	return second ? `Matched before: ${first}; after: ${second}` : `Matched ${first}`;
}
