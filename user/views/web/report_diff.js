// SPDX-License-Identifier: GPL-2.0-or-later
// The comparison of two profiles in one tree, as views/html/diff.c writes it.
"use strict";
/* exported Comparison */

const SIGNIFICANT_TOTAL = 1;
const SIGNIFICANT_SELF = 2;
const INCREASE_GRADIENT = [0xfcd0c8, 0xf05444];
const DECREASE_GRADIENT = [0xc8dcfa, 0x548cec];

/**
 * @typedef {{before: string, after: string, text: string, delta: number}} Change
 *	`delta` is 0 unless the change is statistically significant.
 * @typedef {{label: number, self: Change, total: Change}} ChangeRow
 *
 * @typedef {object} ComparisonData
 * @property {Column} before The self weight of each node in the first profile.
 * @property {Column} after The self weight of each node in the second profile.
 * @property {Column} real The SIGNIFICANT_* flags of each node.
 * @property {number[]} factors For each profile, the factor from weights to `scale`.
 * @property {ChangeRow[]} rows
 * @property {string} whole The change in total weight, as text.
 * @property {number} negate
 * @property {"absolute" | "per_second" | "share"} scale
 * @property {Column} changedCallers The caller's label of each call with a significant change.
 * @property {Column} changedCallees The callee's label of each call with a significant change.
 */

/** @param {number} before @param {number} after @param {boolean} isSignificant */
function formatChange(before, after, isSignificant) {
	if (!isSignificant)
		return before && !after ? "removed, within noise" : "unchanged";
	return !before ? "new" : !after ? "removed" : `${after > before ? "grew" : "shrank"} by ${
		formatPercent(Math.abs(after - before), before)}`;
}

/** @param {number} delta 0 for a change within noise. @param {string} text */
function createChangeCell(delta, text) {
	return createTextCell(
		`number change ${delta > 0 ? "increased" : delta ? "decreased" : "unchanged"}`,
		text);
}

class Comparison {
	/**
	 * @param {Profile} profile @param {EventData} event @param {ComparisonData} data
	 * @param {Tree} tree
	 */
	constructor(profile, event, data, tree) {
		this.event = event;
		this.data = data;
		this.significance = readUint32Column(profile, data.real);
		this.changedCallers = readUint32Column(profile, data.changedCallers);
		this.changedCallees = readUint32Column(profile, data.changedCallees);
		this.rows = new Map(data.rows.map(row => [row.label, row]));
		const sites = { siteNodes: tree.labels.map((_, node) => node),
			siteLines: new Uint32Array() };
		const before = this.before =
			new NodeWeights(tree, sites, readFloat64Column(profile, data.before));
		const after = this.after =
			new NodeWeights(tree, sites, readFloat64Column(profile, data.after));
		/** Like `after`, except that removed stacks keep their weight, to be visible. */
		this.afterWithRemoved = new NodeWeights(tree, sites,
			after.self.map((weight, node) =>
				after.total[node] ? weight : before.self[node]));
	}

	/** @param {string} side */
	getNodeWeights(side) {
		return side === "before" ? this.before :
			side === "after" ? this.after : this.afterWithRemoved;
	}

	/**
	 * Returns the weights of `node` before and after, converted to the comparison's scale.
	 * @param {number} node @param {"self" | "total"} metric
	 */
	getScaledValues(node, metric) {
		return [this.before, this.after].map((nodeWeights, side) =>
			nodeWeights[metric][node] * this.data.factors[side]);
	}

	/** Returns the change in the total of `node`, or 0 if within noise. @param {number} node */
	getSignificantDelta(node) {
		const [before, after] = this.getScaledValues(node, "total");
		return this.significance[node] & SIGNIFICANT_TOTAL ? after - before : 0;
	}

	/** @param {number} node @param {"self" | "total"} metric */
	formatNodeChange(node, metric) {
		const [before, after] = this.getScaledValues(node, metric);
		return formatChange(before, after, Boolean(this.significance[node] &
			(metric === "self" ? SIGNIFICANT_SELF : SIGNIFICANT_TOTAL)));
	}

	/** @param {number} value In the comparison's scale. */
	formatValue(value) {
		const { scale } = this.data, { unit, decimals } = this.event;
		if (scale === "share")
			return formatPercent(value, 100);
		const isRate = scale === "per_second",
			maximumFractionDigits = Math.max(decimals, isRate ? 2 : 0);
		return (unit === "ns" && value ? formatDuration(value) :
			value.toLocaleString("en-US", { maximumFractionDigits })) +
			(isRate ? "/s" : "");
	}

	/**
	 * Lists the callers or callees of function `id`: significant changes first, then by weight.
	 * @param {number} id @param {"callers" | "callees"} direction @returns {NeighborList}
	 */
	listNeighbors(id, direction) {
		const [before, after] = [this.before, this.after].map((nodeWeights, side) =>
			nodeWeights.sumByNeighbor(id, direction)
				.map(weight => weight * this.data.factors[side]));
		const [ids, neighborIds] = direction === "callers" ?
			[this.changedCallees, this.changedCallers] :
			[this.changedCallers, this.changedCallees];
		const changedIds = new Set(neighborIds.filter((_, index) => ids[index] === id));
		/** @param {number} neighbor */
		const getDelta = neighbor =>
			changedIds.has(neighbor) ? after[neighbor] - before[neighbor] : 0;
		return {
			ids: [...before.keys()]
				.filter(neighbor => before[neighbor] || after[neighbor])
				.sort((a, b) => Math.abs(getDelta(b)) - Math.abs(getDelta(a)) ||
					after[b] - after[a] || before[b] - before[a]),
			headers: [createElement("th", "number change", "Change"),
				createElement("th", "number", "Before"),
				createElement("th", "number", "After"),
				createElement("th", "name", "Function")],
			createCells: neighbor => [
				createChangeCell(getDelta(neighbor), formatChange(before[neighbor],
					after[neighbor], changedIds.has(neighbor))),
				...[before, after].map(values =>
					createTextCell("number",
						this.formatValue(values[neighbor])))],
		};
	}

	/**
	 * Describes the change in `box`. A CallerBox is not a node of the tree, so its text is the
	 * change in its function's total.
	 * @param {Box} box
	 */
	describeBox(box) {
		if (box instanceof CallerBox && box.parent) {
			const row = this.rows.get(box.label);
			return row ? `the function's total: ${row.total.text}` : "";
		}
		const node = box instanceof CalleeBox ? box.node : 0;
		const [before, after] = [this.before, this.after].map(nodeWeights =>
			formatWeight(this.event, nodeWeights.total[node]));
		return `${before} to ${after}: total ${this.formatNodeChange(node, "total")}, ` +
			`self ${this.formatNodeChange(node, "self")}`;
	}

	/** Colors frames by the sign and size of their change. @returns {ColorScheme} */
	createColorScheme() {
		const [increase, decrease] = this.data.negate ?
			[DECREASE_GRADIENT, INCREASE_GRADIENT] :
			[INCREASE_GRADIENT, DECREASE_GRADIENT];
		const removedFill = this.data.negate ? NEGATED_REMOVED_FILL : REMOVED_FILL;
		const maxDelta = this.significance.reduce(
			(max, flags, node) =>
				flags ? Math.max(max, Math.abs(this.getSignificantDelta(node))) :
					max,
			Number.MIN_VALUE);
		/** @param {number} delta */
		const getDeltaFill = delta => delta ?
			interpolateColor(delta > 0 ? increase : decrease,
				Math.sqrt(Math.abs(delta) / maxDelta)) :
			NEUTRAL_FILL;
		return {
			getFill: box => box instanceof CallerBox ?
				getDeltaFill(this.rows.get(box.label)?.total.delta ?? 0) :
				this.after.total[box.node] ?
					getDeltaFill(this.getSignificantDelta(box.node)) :
					removedFill,
			legend: [["grew", interpolateColor(increase, 0.6)],
				["shrank", interpolateColor(decrease, 0.6)],
				["removed", removedFill], ["unchanged", NEUTRAL_FILL]],
		};
	}

	/** Returns the table columns that replace Self and Total. @returns {TableColumn[]} */
	createColumns() {
		/** @param {number} id */
		const getRow = id => /** @type {ChangeRow} */ (this.rows.get(id));
		const totals = [this.before, this.after].map(nodeWeights =>
			nodeWeights.sumByFunction().total);
		/** @param {"self" | "total"} key @param {string} title @returns {TableColumn} */
		const createChangeColumn = (key, title) => ({ key, title,
			className: "number change",
			getSortValue: id => Math.abs(getRow(id)[key].delta),
			createCell: id =>
				createChangeCell(getRow(id)[key].delta, getRow(id)[key].text) });
		/** @param {"before" | "after"} key @param {string} title @returns {TableColumn} */
		const createSideColumn = (key, title) => ({ key, title, className: "number",
			getSortValue: id => totals[Number(key === "after")][id],
			createCell: id => createTextCell("number", getRow(id).total[key]) });
		return [createChangeColumn("self", "Change in self"),
			createChangeColumn("total", "Change in total"),
			createSideColumn("before", "Total before"),
			createSideColumn("after", "Total after")];
	}
}
