// SPDX-License-Identifier: GPL-2.0-or-later
// The HTML report's flame graph, on a canvas. Only frames that are wide enough to see are expanded
// and drawn.
"use strict";
/* exported createRootBox, findBox, getBoxPath, getMatchedShares, COLOR_SCHEMES, FlameGraph */

const ROW_HEIGHT = 17;
const MIN_FRAME_WIDTH = 1;
const TEXT_INSET = 4;
const FRAME_TEXT_COLOR = "#1b1b1b";
const MATCH_FILL = "#7b1fd1";
const NEUTRAL_FILL = "#d8d8d2";
const TRUNCATED_FILL = "#ee9a91";
const REMOVED_FILL = "#6f9fee";
const NEGATED_REMOVED_FILL = "#f27e72";
// These fills are also hatched, for color-blind users.
const HATCHED_FILLS = [TRUNCATED_FILL, REMOVED_FILL, NEGATED_REMOVED_FILL];

/**
 * @typedef {CalleeBox | CallerBox} Box A frame of the flame graph.
 * @typedef {{box: Box, x: number, width: number, isCollapsed?: boolean, isMatch?: boolean}} BoxRect
 *	A collapsed rectangle merges adjacent frames below MIN_FRAME_WIDTH. `box` is their parent.
 * @typedef {{getFill: (box: Box) => string, legend: [string, string][]}} ColorScheme
 */

/** A frame of the default graph: one node of the tree. Its children are its callees. */
class CalleeBox {
	depth = 0;

	/**
	 * @param {NodeWeights} nodeWeights @param {CalleeBox | null} parent @param {number} node
	 */
	constructor(nodeWeights, parent, node) {
		this.nodeWeights = nodeWeights;
		this.parent = parent;
		this.node = node;
		this.depth = parent ? parent.depth + 1 : 0;
		this.label = nodeWeights.tree.labels[node];
		this.weight = nodeWeights.total[node];
		/** @type {CalleeBox[] | null} */
		this.cachedChildren = null;
	}

	/** Returns the callees with nonzero weight, created on first use. @returns {Box[]} */
	getChildren() {
		const { tree: { ends }, total } = this.nodeWeights;
		if (!this.cachedChildren) {
			this.cachedChildren = [];
			for (let node = this.node + 1; node < ends[this.node]; node = ends[node]) {
				if (total[node])
					this.cachedChildren.push(
						new CalleeBox(this.nodeWeights, this, node));
			}
		}
		return this.cachedChildren;
	}

	/** Returns the weight of its stacks that contain a match. @param {Matches} matches */
	getMatchedWeight({ byStack }) {
		const { tree: { ends }, total } = this.nodeWeights;
		let weight = 0;
		for (let node = this.node, end = ends[node]; node < end; node++) {
			if (byStack[node]) {
				weight += total[node];
				node = ends[node] - 1;
			}
		}
		return weight;
	}
}

/** A frame of the reversed graph, which merges stacks from their leaves. Children are callers. */
class CallerBox {
	depth = 0;

	/**
	 * @param {NodeWeights} nodeWeights @param {CallerBox | null} parent @param {number} label
	 */
	constructor(nodeWeights, parent, label) {
		this.nodeWeights = nodeWeights;
		this.parent = parent;
		this.depth = parent ? parent.depth + 1 : 0;
		this.label = label;
		this.weight = 0;
		/**
		 * By stack: its leaf node.
		 * @type {number[]}
		 */
		this.leaves = [];
		/**
		 * By stack: the node of its next frame toward the root, or 0 if there is none.
		 * @type {number[]}
		 */
		this.nextNodes = [];
		/** @type {CallerBox[] | null} */
		this.cachedChildren = null;
	}

	/** @param {number} leaf @param {number} nextNode */
	addStack(leaf, nextNode) {
		this.leaves.push(leaf);
		this.nextNodes.push(nextNode);
		this.weight += this.nodeWeights.self[leaf];
	}

	/** Returns the callers in label order, created on first use. @returns {Box[]} */
	getChildren() {
		if (this.cachedChildren)
			return this.cachedChildren;
		const { labels, parents } = this.nodeWeights.tree;
		/** @type {Map<number, CallerBox>} */
		const byLabel = new Map();
		for (let i = 0; i < this.nextNodes.length; i++) {
			const node = this.nextNodes[i];
			if (!node)
				continue;
			let child = byLabel.get(labels[node]);
			if (!child)
				byLabel.set(labels[node], child =
					new CallerBox(this.nodeWeights, this, labels[node]));
			child.addStack(this.leaves[i], parents[node]);
		}
		this.cachedChildren = [...byLabel.values()].sort((a, b) => a.label - b.label);
		return this.cachedChildren;
	}

	/** Returns the weight of its stacks that contain a match. @param {Matches} matches */
	getMatchedWeight({ byStack }) {
		return this.leaves.reduce((sum, leaf) =>
			sum + byStack[leaf] * this.nodeWeights.self[leaf], 0);
	}
}

/** @param {NodeWeights} nodeWeights @param {boolean} reverse @returns {Box} */
function createRootBox(nodeWeights, reverse) {
	if (!reverse)
		return new CalleeBox(nodeWeights, null, 0);
	const root = new CallerBox(nodeWeights, null, nodeWeights.tree.labels[0]);
	for (let node = 1; node < nodeWeights.tree.nodeCount; node++) {
		if (nodeWeights.self[node])
			root.addStack(node, node);
	}
	return root;
}

/**
 * Returns the labels from the root to `box`, in base 36, joined by dots. No filter changes them.
 * @param {Box} box
 */
function getBoxPath(box) {
	const components = [];
	for (let current = box; current.parent; current = current.parent)
		components.push(current.label.toString(36));
	return components.reverse().join(".");
}

/**
 * Returns the box with `path`, or its deepest ancestor that has samples.
 * @param {Box} root @param {string} path
 */
function findBox(root, path) {
	let box = root;
	for (const component of path.split(".")) {
		const label = parseInt(component, 36);
		const child = box.getChildren().find(candidate => candidate.label === label);
		if (!child)
			break;
		box = child;
	}
	return box;
}

/**
 * Returns the matched shares of `root` and of its frame with the path of `zoomedBox`. One profile
 * of a comparison may have no samples in that frame.
 * @param {Box} root @param {Box | null} zoomedBox @param {Matches} matches @returns {Shares}
 */
function getMatchedShares(root, zoomedBox, matches) {
	/** @param {Box} box */
	const getShare = box => ({ weight: box.getMatchedWeight(matches), total: box.weight });
	if (!zoomedBox?.parent)
		return { all: getShare(root), zoomed: null };
	const box = findBox(root, getBoxPath(zoomedBox));
	return { all: getShare(root),
		zoomed: box.depth === zoomedBox.depth ? getShare(box) : { weight: 0, total: 0 } };
}

/** Hashes `name` to a number from 0 to 1. @param {string} name */
function hashName(name) {
	let hash = 0;
	for (let i = 0; i < name.length; i++)
		hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1);
	return (hash >>> 24) / 255;
}

/**
 * Colors frames by label kind, in a shade that depends on the name.
 * @param {NodeWeights} nodeWeights @param {KindPalette[]} palettes @returns {ColorScheme}
 */
function createKindScheme({ tree }, palettes) {
	const usedKinds = new Set(tree.kinds);
	/** @param {KindPalette} palette @param {number} shade */
	const getKindFill = (palette, shade) => palette.kind === LABEL_KIND.truncated ?
		TRUNCATED_FILL : interpolateColor([palette.dark, palette.light], shade);
	return {
		getFill: box => getKindFill(
			palettes.filter(({ kind }) => kind === tree.kinds[box.label])[0],
			hashName(tree.names[box.label])),
		legend: palettes.filter(({ kind }) => usedKinds.has(kind))
			.map(palette => [palette.name, getKindFill(palette, 0.5)]),
	};
}

/**
 * Colors the objects with the most self weight. Lightness differs too, for color-blind users.
 * @param {NodeWeights} nodeWeights @returns {ColorScheme}
 */
function createObjectScheme(nodeWeights) {
	const colors = ["#7cbdf0", "#f2a93b", "#f3ea7a", "#4fbf9f", "#d891bd"];
	const { objects } = nodeWeights.tree;
	/** @type {Map<string, number>} */
	const weights = new Map();
	nodeWeights.sumByFunction().self.forEach((weight, label) =>
		weight && weights.set(objects[label], (weights.get(objects[label]) ?? 0) + weight));
	const topObjects = [...weights].sort((a, b) => b[1] - a[1]).slice(0, colors.length);
	// Sort the kernel first, so that it is blue as in the default scheme.
	topObjects.sort(([a], [b]) => Number(b === "[kernel]") - Number(a === "[kernel]"));
	const fills = new Map(topObjects.map(([object], i) => [object, colors[i]]));
	return {
		getFill: box => fills.get(objects[box.label]) ?? NEUTRAL_FILL,
		legend: [...fills, ["others", NEUTRAL_FILL]],
	};
}

/**
 * Colors frames by their function's self weight, in one hue, for color-blind users.
 * @param {NodeWeights} nodeWeights @returns {ColorScheme}
 */
function createSelfWeightScheme(nodeWeights) {
	const gradient = [0xe9e6dc, 0xfdc874, 0xee6f35];
	const { self } = nodeWeights.sumByFunction();
	const maxWeight = self.reduce((a, b) => Math.max(a, b), 1);
	return {
		getFill: box => interpolateColor(gradient,
			Math.sqrt(self[nodeWeights.tree.functionIds[box.label]] / maxWeight)),
		legend: [["none", interpolateColor(gradient, 0)],
			[`${formatPercent(maxWeight, nodeWeights.total[0])} self`,
				interpolateColor(gradient, 1)]],
	};
}

/** @type {Record<string, (nodeWeights: NodeWeights, palettes: KindPalette[]) => ColorScheme>} */
const COLOR_SCHEMES = {
	kind: createKindScheme,
	object: createObjectScheme,
	"self weight": createSelfWeightScheme,
};

/**
 * Returns the rectangles of each depth, from left to right.
 * @param {Box} zoomedBox @param {number} width @param {Matches | null} matches
 */
function computeLayout(zoomedBox, width, matches) {
	const scale = width / zoomedBox.weight;
	/** @type {BoxRect[][]} */
	const rows = [];
	/** @param {Box} box */
	const matchesSearch = box => Boolean(matches?.byLabel[box.label]);
	for (let box = /** @type {Box | null} */ (zoomedBox); box; box = box.parent)
		rows.push([{ box, x: 0, width, isMatch: matchesSearch(box) }]);
	rows.reverse();

	/** @param {BoxRect} parent @param {BoxRect[]} row */
	function addChildRects(parent, row) {
		/** @type {BoxRect | null} */
		let collapsed = null;
		let x = parent.x;
		for (const box of parent.box.getChildren()) {
			const boxWidth = box.weight * scale;
			if (boxWidth >= MIN_FRAME_WIDTH) {
				row.push({ box, x, width: boxWidth, isMatch: matchesSearch(box) });
				collapsed = null;
			} else {
				const isMatch = matchesSearch(box);
				if (!collapsed || (collapsed.isMatch !== isMatch &&
						   collapsed.width >= MIN_FRAME_WIDTH))
					row.push(collapsed = { box: parent.box, x, width: 0,
						isCollapsed: true });
				collapsed.width += boxWidth;
				collapsed.isMatch = collapsed.isMatch || isMatch;
			}
			x += boxWidth;
		}
	}

	for (let lastRow = rows[rows.length - 1]; lastRow.length; rows.push(lastRow)) {
		/** @type {BoxRect[]} */
		const row = [];
		lastRow.forEach(rect => rect.isCollapsed || addChildRects(rect, row));
		lastRow = row;
	}
	rows.pop();
	return rows;
}

function createHatchPattern() {
	const tile = document.createElement("canvas"), ctx = resetCanvas(tile, 6, 6);
	ctx.fillStyle = "#fff9";
	for (let i = 0; i < 18; i++)
		ctx.fillRect(i % 6, (11 - i % 6 + Math.floor(i / 6)) % 6, 1, 1);
	return /** @type {CanvasPattern} */ (ctx.createPattern(tile, "repeat"));
}

/**
 * @typedef {object} GraphState
 * @property {Box} zoomedBox
 * @property {Matches | null} matches
 * @property {ColorScheme} colorScheme
 * @property {boolean} icicle
 */

class FlameGraph {
	/**
	 * @param {(box: Box) => void} onZoom
	 * @param {(box: Box | null, event?: MouseEvent) => void} onCursorMove
	 */
	constructor(onZoom, onCursorMove) {
		this.onZoom = onZoom;
		this.onCursorMove = onCursorMove;
		this.viewport = getElement("graph");
		this.canvas = getElement("frames");
		/** @type {GraphState | null} */
		this.state = null;
		/** @type {BoxRect[][]} */
		this.rows = [];
		/**
		 * The outlined frame, which follows the pointer and the arrow keys.
		 * @type {Box | null}
		 */
		this.cursor = null;
		this.hatchPattern = createHatchPattern();
		this.textColor = FRAME_TEXT_COLOR;
		this.width = 0;
		this.height = 0;
		this.viewportHeight = 0;
		/** The scroll offset from the root's edge of the graph, in pixels. */
		this.rootDistance = 0;
		this.viewport.addEventListener("scroll", () => {
			this.updateRootDistance();
			this.drawCanvas();
		});
		this.canvas.addEventListener("mousemove", event =>
			this.setCursor(this.findBoxAtPointer(event), event));
		this.canvas.addEventListener("mouseleave", () => this.setCursor(null));
		this.canvas.addEventListener("click", event => {
			const box = this.findBoxAtPointer(event);
			if (box)
				onZoom(box);
		});
	}

	/** Computes the layout for `state`, scrolls and draws. @param {GraphState} state */
	renderGraph(state) {
		const { zoomedBox, icicle } = state, oldState = this.state;
		this.updateRootDistance();
		const isNewView = oldState?.zoomedBox !== zoomedBox || oldState.icicle !== icicle;
		this.state = state;
		this.width = getElement("graph-content").clientWidth;
		this.rows =
			zoomedBox.weight ? computeLayout(zoomedBox, this.width, state.matches) : [];
		this.height =
			Math.max((this.rows.length + 0.5) * ROW_HEIGHT, this.viewport.clientHeight);
		this.viewportHeight = this.viewport.clientHeight;
		getElement("graph-content").style.height = `${this.height}px`;
		if (isNewView)
			this.cursor = null;
		// If the graph overflows, put a newly zoomed frame 3 rows from the root's edge.
		this.scrollFromRoot(isNewView ?
			Math.max(0, zoomedBox.depth - 3) * ROW_HEIGHT : this.rootDistance);
		this.drawCanvas();
	}

	/** @param {number} distance In pixels. */
	scrollFromRoot(distance) {
		this.viewport.scrollTop = this.state?.icicle ? distance :
			this.height - this.viewport.clientHeight - distance;
		this.updateRootDistance();
	}

	/**
	 * Computes `rootDistance` from scrollTop, except between a resize and the next renderGraph(),
	 * when scrollTop does not reflect the user's scrolling.
	 */
	updateRootDistance() {
		const { scrollTop, clientHeight } = this.viewport;
		if (clientHeight === this.viewportHeight)
			this.rootDistance = this.state?.icicle ? scrollTop :
				this.height - scrollTop - clientHeight;
	}

	/** Returns the canvas y coordinate of the top of a row. @param {number} depth */
	getRowTop(depth) {
		const offset = depth * ROW_HEIGHT + 4;
		return Math.round(
			(this.state?.icicle ? offset : this.height - offset - ROW_HEIGHT + 1) -
			this.viewport.scrollTop);
	}

	/** @param {MouseEvent} event */
	findBoxAtPointer({ offsetX, offsetY }) {
		const rowOffset = Math.floor((offsetY - this.getRowTop(0)) / ROW_HEIGHT);
		const rect = this.rows[this.state?.icicle ? rowOffset : -rowOffset]
			?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
		return rect && !rect.isCollapsed ? rect.box : null;
	}

	/** @param {Box | null} box @param {MouseEvent} [event] */
	setCursor(box, event) {
		this.canvas.style.cursor = box ? "pointer" : "";
		if (box !== this.cursor) {
			this.cursor = box;
			this.drawCanvas();
		}
		this.onCursorMove(box, event);
	}

	/**
	 * Returns the frame that an arrow key moves to: the next in the row, the parent or the
	 * widest child.
	 * @param {Box} box @param {string} key @returns {Box | null | undefined}
	 */
	findNeighbor(box, key) {
		/** @param {number} depth */
		const getRowBoxes = depth => (this.rows[depth] ?? [])
			.filter(rect => !rect.isCollapsed).map(rect => rect.box);
		const row = getRowBoxes(box.depth);
		if (key === "ArrowLeft" || key === "ArrowRight")
			return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
		if ((key === "ArrowUp") === this.state?.icicle)
			return box.parent;
		return getRowBoxes(box.depth + 1).filter(candidate => candidate.parent === box)
			.sort((a, b) => b.weight - a.weight)[0];
	}

	/**
	 * Handles Enter and the arrow keys. Returns whether `key` was handled.
	 * @param {string} key
	 */
	handleKey(key) {
		if (!this.state || !(key === "Enter" || key.startsWith("Arrow")))
			return false;
		const current = this.cursor ?? this.state.zoomedBox;
		if (key === "Enter") {
			this.onZoom(current);
			return true;
		}
		const box = this.findNeighbor(current, key) ?? current,
			top = this.getRowTop(box.depth);
		this.viewport.scrollTop += Math.min(top, 0) +
			Math.max(top + ROW_HEIGHT - this.viewport.clientHeight, 0);
		this.setCursor(box);
		return true;
	}

	/**
	 * Draws one rectangle, with the part of its name that fits.
	 * @param {CanvasRenderingContext2D} ctx @param {GraphState} state @param {BoxRect} rect
	 * @param {number} top @param {number} charWidth
	 */
	drawRect(ctx, state, { box, x, width, isCollapsed, isMatch }, top, charWidth) {
		const isDimmed = state.matches ? !isMatch :
			!isCollapsed && box.depth < state.zoomedBox.depth;
		const fill = isMatch ? MATCH_FILL :
			isCollapsed ? "#a5a5a0" : state.colorScheme.getFill(box);
		const maxChars = Math.floor((width - TEXT_INSET - 2) / charWidth);
		ctx.globalAlpha = isDimmed || (isCollapsed && !isMatch) ? 0.5 : 1;
		for (const style of
			HATCHED_FILLS.includes(fill) ? [fill, this.hatchPattern] : [fill]) {
			ctx.fillStyle = style;
			ctx.fillRect(x, top,
				width > 3 ? width - 1 : Math.max(width, isMatch ? 1 : 0),
				ROW_HEIGHT - 1);
		}
		ctx.globalAlpha = 1;
		if (isCollapsed)
			return;
		if (box === this.cursor) {
			ctx.strokeStyle = this.textColor;
			ctx.lineWidth = 2;
			ctx.strokeRect(x + 1, top, Math.max(width - 3, 1), ROW_HEIGHT - 1);
		}
		if (maxChars < 3)
			return;
		const name = box.parent ? box.nodeWeights.tree.names[box.label] : "all";
		ctx.fillStyle = isMatch ? "#fff" : isDimmed ? this.textColor : FRAME_TEXT_COLOR;
		ctx.fillText(name.length > maxChars ? `${name.slice(0, maxChars - 1)}…` : name,
			x + TEXT_INSET, top + ROW_HEIGHT / 2, width - TEXT_INSET - 2);
	}

	/** Draws the rows that are in the viewport. */
	drawCanvas() {
		const { state } = this, height = this.viewport.clientHeight;
		const ctx = resetCanvas(this.canvas, this.width, height);
		const charWidth = ctx.measureText("m").width;
		this.textColor = getThemeColor("text");
		if (!state || !this.rows.length) {
			ctx.fillStyle = getThemeColor("text-muted");
			ctx.textAlign = "center";
			ctx.fillText("There are no samples to draw", this.width / 2, height / 2);
			return;
		}
		this.rows.forEach((row, depth) => {
			const top = this.getRowTop(depth);
			if (top > -ROW_HEIGHT && top < height)
				row.forEach(rect =>
					this.drawRect(ctx, state, rect, top, charWidth));
		});
	}
}
