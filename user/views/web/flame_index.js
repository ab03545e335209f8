// SPDX-License-Identifier: GPL-2.0-or-later
// Parses the tree that views/flame/search_index.c writes into an SVG, and sums matched weights.
"use strict";
/* exported readIndexRecords, FlameIndex */

/**
 * @typedef {object} ItemRange The items that a frame or a run of omitted frames covers.
 *	An item is a node of the tree in preorder, or in a flame chart a run of samples.
 * @property {number} firstItem
 * @property {number} endItem
 * @property {boolean} isRemoved Whether it covers only stacks that are not in the second profile.
 *
 * @typedef {"self" | "before" | "removed"} WeightColumn
 *	In a comparison, "self" is the self weight in the second profile.
 */

/** @param {string} id */
function readIndexText(id) {
	return document.querySelector(`metadata#index-${id}`)?.textContent ?? "";
}

/** Parses #index-`id` as records of base-36 numbers. @param {string} id @returns {number[][]} */
function readIndexRecords(id) {
	return readIndexText(id).split(";").slice(0, -1)
		.map(record => record.split(",").map(field => parseInt(field, 36)));
}

class FlameIndex {
	constructor() {
		this.names = readIndexText("names").split("\n");
		/** @type {number[]} */
		this.labels = [];
		/** @type {number[]} */
		this.ends = [];
		/** @type {Record<WeightColumn, number[]>} */
		this.weights = { self: [], before: [], removed: [] };
		this.readNodes();
		const segments = readIndexRecords("segments");
		/** The node of each item in a flame chart. Otherwise null, as items are nodes. */
		this.itemNodes = segments.length ? segments.map(([node]) => node) : null;
		if (segments.length)
			this.weights.self = segments.map(([, weight]) => weight);
	}

	/** Parses #index-nodes into `labels`, `ends` and `weights`. */
	readNodes() {
		const { labels, ends, weights: { self, before, removed } } = this;
		/** @type {number[]} */
		const path = [];
		let lastWeightedNode = -1;
		for (const [token] of readIndexText("nodes").matchAll(/\([^()]*|\)/g)) {
			if (token === ")") {
				const node = path.pop() ?? 0;
				ends[node] = labels.length;
				removed[node] = lastWeightedNode < node ? before[node] : 0;
				continue;
			}
			const [label, weight = 0, weightBefore = 0] =
				token.slice(1).split(",").map(field => parseInt(field, 36));
			lastWeightedNode = weight ? labels.length : lastWeightedNode;
			path.push(labels.length);
			labels.push(label);
			ends.push(0);
			self.push(weight);
			before.push(weightBefore);
			removed.push(0);
		}
	}

	/**
	 * Returns the weight of the items in `range` whose stack matches, and their total weight.
	 * @param {Matches} matches @param {{firstItem: number, endItem: number}} range
	 * @param {WeightColumn} column @returns {Share}
	 */
	getShare({ byStack }, { firstItem, endItem }, column) {
		const weights = this.weights[column], { itemNodes } = this,
			end = Math.min(endItem, weights.length);
		let weight = 0, total = 0;
		for (let item = firstItem; item < end; item++) {
			total += weights[item];
			weight += byStack[itemNodes ? itemNodes[item] : item] * weights[item];
		}
		return { weight, total };
	}
}
