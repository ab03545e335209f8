// SPDX-License-Identifier: GPL-2.0-or-later
// Zoom and search for the SVG flame graph. Frame names are only ever read and written as text.
"use strict";
(() => {
	// The first two constants must match views/flame/svg.c.
	const TEXT_INSET = 3;
	const MIN_LABEL_CHARS = 3;
	const MIN_OMITTED_WIDTH = 1;

	/**
	 * @typedef {object} Frame
	 * @property {SVGGElement} group
	 * @property {Element} rect
	 * @property {Element} label
	 * @property {string} name
	 * @property {number} depth
	 * @property {number} start The offset from the graph's left edge, as a weight.
	 * @property {number} weight
	 * @property {number} index
	 * @property {number} end The index after its last descendant.
	 * @property {Frame | undefined} parent
	 * @property {ItemRange} items
	 *
	 * @typedef {object} OmittedRun Consecutive siblings that were too narrow to draw.
	 * @property {Frame} parent
	 * @property {number} start
	 * @property {number} weight
	 * @property {number} frameCount
	 * @property {ItemRange} items
	 */

	/** @param {string} id */
	function getElement(id) {
		const element = document.getElementById(id);
		if (!element)
			throw new Error(`element #${id} not found`);
		return element;
	}

	const graph = getElement("frames");
	const graphLeft = Number(graph.dataset.left);
	const graphWidth = Number(graph.dataset.span);
	const charWidth = Number(graph.dataset.character);
	const decimals = Number(graph.dataset.decimals);
	const factor = Number(graph.dataset.factor);
	const rowStep = Number(graph.dataset.rowStep);
	const isComparison = graph.dataset.isComparison === "1";
	const unit = graph.dataset.unit ?? "";

	/**
	 * Returns the NAME of "NAME (WEIGHT UNIT, PERCENT)". NAME and UNIT are arbitrary text.
	 * @param {string} title
	 */
	function parseFrameName(title) {
		const unitStart = title.lastIndexOf(", ") - unit.length;
		return title.slice(0, title.lastIndexOf(" (", unitStart - 2));
	}

	/** Reads the frames from the document, in preorder. @returns {Frame[]} */
	function readFrames() {
		const groups = /** @type {SVGGElement[]} */ ([...graph.children]);
		/** @type {Frame[]} */
		const path = [];

		return groups.map((group, index) => {
			const [depth, start, weight, firstItem, endItem] =
				(group.dataset.at ?? "").split(" ").map(Number);
			const [title, rect, label] = group.children;
			const name = group.dataset.name ?? parseFrameName(title.textContent ?? "");
			const parent = path[depth - 1];
			// The only root that is not named "all" is that of the removed stacks.
			const items = parent ?
				{ firstItem, endItem, isRemoved: parent.items.isRemoved } :
				{ firstItem: 0, endItem: Infinity,
					isRemoved: isComparison && name !== "all" };
			const frame = { group, rect, label, name, depth, start, weight, index,
				end: groups.length, parent, items };

			for (const finished of path.splice(depth))
				finished.end = index;
			path.push(frame);
			return frame;
		});
	}

	const frames = readFrames();
	if (!frames.length)
		return;
	const frameByGroup =
		new Map(frames.map(frame => [/** @type {Element} */ (frame.group), frame]));
	const root = frames[0];
	let zoomedFrame = root;
	/** @type {OmittedRun[]} */
	const omittedRuns = readIndexRecords("omitted").map(readOmittedRun);
	/**
	 * Parsed at the first search.
	 * @type {FlameIndex | null}
	 */
	let flameIndex = null;
	/** @type {Matches | null} */
	let matches = null;
	let isSearching = false;
	let lastQuery = "";

	/** Converts a record of #index-omitted to an OmittedRun. @param {number[]} record */
	function readOmittedRun([nextIndex, depth, start, weight, firstItem, endItem, frameCount]) {
		let parent = frames[nextIndex - 1];
		while (parent.parent && parent.depth >= depth)
			parent = parent.parent;
		return { parent, start, weight, frameCount,
			items: { firstItem, endItem, isRemoved: parent.items.isRemoved } };
	}

	/** Truncates `text` to `width` pixels. @param {string} text @param {number} width */
	function truncateText(text, width) {
		const maxColumns = Math.floor(width / charWidth);
		if (maxColumns < MIN_LABEL_CHARS)
			return "";
		const chars = [...text];
		// East Asian characters and emoji are two columns wide.
		const charColumns = chars.map(char => (char >= "\u2e80" ? 2 : 1));
		let columnCount = charColumns.reduce((sum, count) => sum + count, 0);
		if (columnCount <= maxColumns)
			return text;
		while (columnCount >= maxColumns)
			columnCount -= charColumns.pop() ?? columnCount;
		return chars.slice(0, charColumns.length).join("") + "\u2026";
	}

	/**
	 * Moves and resizes `frame`, and truncates its label to fit.
	 * @param {{rect: Element, label: Element, name: string}} frame
	 * @param {number} x @param {number} width
	 */
	function setFrameBounds(frame, x, width) {
		frame.rect.setAttribute("x", x.toFixed(2));
		frame.rect.setAttribute("width", width.toFixed(2));
		frame.label.setAttribute("x", (x + TEXT_INSET).toFixed(1));
		frame.label.textContent = truncateText(frame.name, width - 2 * TEXT_INSET);
	}

	/** @param {Frame} ancestor @param {Frame} frame */
	function isAncestorOrSelf(ancestor, frame) {
		return ancestor.index <= frame.index && frame.index < ancestor.end;
	}

	/** Returns pixels per unit of weight. Without a zoom, the width includes removed stacks. */
	function getScale() {
		return graphWidth /
			(zoomedFrame === root ? Number(graph.dataset.whole) : zoomedFrame.weight);
	}

	/** Scales `target` to the full width, and hides unrelated frames. @param {Frame} target */
	function zoomToFrame(target) {
		zoomedFrame = target;
		const scale = getScale();

		for (const frame of frames) {
			const isInSubtree = target === root || isAncestorOrSelf(target, frame);
			const isCaller = !isInSubtree && isAncestorOrSelf(frame, target);

			frame.group.classList.toggle("caller", isCaller);
			frame.group.classList.toggle("hidden", !isInSubtree && !isCaller);
			if (isInSubtree)
				setFrameBounds(frame,
					graphLeft + (frame.start - target.start) * scale,
					frame.weight * scale);
			else if (isCaller)
				setFrameBounds(frame, graphLeft, graphWidth);
		}
		getElement("unzoom").textContent = target === root ? "" : "Reset zoom";
		renderMatchSummary();
		renderOmittedRuns();
	}

	/**
	 * Formats `weight` as a percentage of `base`.
	 * @param {number} weight @param {Frame} base
	 */
	function formatShare(weight, base) {
		return `${(100 * weight / base.weight).toFixed(2)}% of ${
			base === root ? "all" : "the zoomed frame"}`;
	}

	/**
	 * Returns whether an omitted frame of `run` matches, and none of its drawn callers does.
	 * @param {OmittedRun} run
	 */
	function hasHiddenMatch({ parent, items }) {
		if (!matches || !flameIndex?.getShare(matches, items,
			items.isRemoved ? "removed" : "self").weight)
			return false;
		for (let frame = parent; frame.parent; frame = frame.parent) {
			if (frame.group.classList.contains("match"))
				return false;
		}
		return true;
	}

	/** Creates the placeholder bar for `run`. @param {OmittedRun} run @param {number} scale */
	function createOmittedBar(run, scale) {
		const [group, title] = ["g", "title"].map(tag =>
			document.createElementNS(graph.namespaceURI, tag));
		const [rect, label] = [run.parent.rect, run.parent.label].map(element => {
			const copy = /** @type {Element} */ (element.cloneNode());
			copy.setAttribute("y", String(Number(element.getAttribute("y")) + rowStep));
			return copy;
		});
		const name = `${run.frameCount.toLocaleString("en")} narrow frame${
			run.frameCount > 1 ? "s" : ""} omitted`;

		title.textContent =
			`${name}. A search includes omitted frames, and --minwidth 0 draws them.`;
		group.append(title, rect, label);
		group.classList.toggle("match", hasHiddenMatch(run));
		setFrameBounds({ rect, label, name },
			graphLeft + (run.start - zoomedFrame.start) * scale, run.weight * scale);
		return group;
	}

	/** Draws a bar for each omitted run that is visible at the current zoom. */
	function renderOmittedRuns() {
		const scale = getScale(), bars = document.createDocumentFragment();

		for (const run of omittedRuns) {
			if ((zoomedFrame === root || isAncestorOrSelf(zoomedFrame, run.parent)) &&
			    run.weight * scale >= MIN_OMITTED_WIDTH)
				bars.append(createOmittedBar(run, scale));
		}
		getElement("omitted").replaceChildren(bars);
	}

	/**
	 * Returns the matched shares of the root and of the zoomed frame, in one weight column.
	 * @param {FlameIndex} index @param {Matches} result @param {"self" | "before"} column
	 * @returns {Shares}
	 */
	function getShares(index, result, column) {
		const all = index.getShare(result, { firstItem: 0, endItem: Infinity }, column),
			{ items } = zoomedFrame;

		// With --total, the root's weight exceeds the sum of its stacks.
		if (!isComparison)
			all.total = root.weight;
		if (zoomedFrame === root)
			return { all, zoomed: null };
		if (items.isRemoved && column === "self")
			return { all, zoomed: { weight: 0, total: 0 } };
		return { all, zoomed: index.getShare(result, items,
			items.isRemoved ? "removed" : column) };
	}

	/** Shows the share of the weight that the search matches, or that the query is invalid. */
	function renderMatchSummary() {
		const index = flameIndex, result = matches;
		/** @type {("self" | "before")[]} */
		const columns = isComparison ? ["before", "self"] : ["self"];

		getElement("matched").textContent = index && result ?
			formatMatchSummary(columns.map(column =>
				getShares(index, result, column))) :
			isSearching ? INVALID_QUERY_MESSAGE : "";
	}

	/** Highlights the frames that match `query`. @param {string} query Empty to clear. */
	function runSearch(query) {
		lastQuery = query || lastQuery;
		isSearching = query !== "";
		matches = isSearching ? findMatches(flameIndex ??= new FlameIndex(), query) : null;
		for (const frame of frames)
			frame.group.classList.toggle("match",
				frame.depth > 0 && Boolean(matches?.testName(frame.name)));
		graph.classList.toggle("searching", isSearching);
		getElement("search").textContent = isSearching ? "Clear search" : "Search";
		renderMatchSummary();
		renderOmittedRuns();
	}

	function promptForSearch() {
		const query = prompt("Search for text or a regular expression:", lastQuery);

		if (query !== null)
			runSearch(query);
	}

	/** Formats `weight` with its unit, scaled by --factor. @param {number} weight */
	function formatWeight(weight) {
		const value = factor * weight / 10 ** decimals;

		if (unit === "ns" && value >= 1e6)
			return value >= 1e9 ? `${(value / 1e9).toFixed(3)} s` :
				`${(value / 1e6).toFixed(2)} ms`;
		return `${value.toLocaleString("en", { maximumFractionDigits: decimals })} ${unit}`;
	}

	/** Returns the text of the status line for `frame`. @param {Frame} frame */
	function describeFrame(frame) {
		if (frame.group.dataset.name !== undefined)
			return truncateText(frame.group.children[0].textContent ?? "", graphWidth);
		const metrics = [formatWeight(frame.weight), formatShare(frame.weight, root)];

		if (zoomedFrame !== root && isAncestorOrSelf(zoomedFrame, frame))
			metrics.push(formatShare(frame.weight, zoomedFrame));
		const suffix = ` (${metrics.join(", ")})`;
		const name = `${graph.dataset.nameType} ${frame.name}`.trimStart();
		return truncateText(name, graphWidth - suffix.length * charWidth) + suffix;
	}

	/** @param {Event} event */
	function findTargetFrame(event) {
		const group =
			event.target instanceof Element && event.target.closest("#frames > *");

		return group ? frameByGroup.get(group) : undefined;
	}

	/** @param {KeyboardEvent} event */
	function handleKeyDown(event) {
		if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
			event.preventDefault();
			promptForSearch();
		} else if (event.key === "Escape" && isSearching) {
			runSearch("");
		} else if (event.key === "Escape") {
			zoomToFrame(root);
		}
	}

	/** Keeps the header and status line in the viewport, since deep stacks make tall graphs. */
	function pinHeaderAndStatus() {
		const bounds = document.documentElement.getBoundingClientRect();
		const viewportHeight = window.visualViewport?.height ?? window.innerHeight;

		getElement("head").setAttribute("transform",
			`translate(0 ${Math.max(-bounds.top, 0)})`);
		getElement("status").setAttribute("transform",
			`translate(0 ${Math.min(viewportHeight - bounds.bottom, 0)})`);
	}

	window.addEventListener("scroll", pinHeaderAndStatus);
	window.addEventListener("resize", pinHeaderAndStatus);
	graph.addEventListener("click", event =>
		zoomToFrame(findTargetFrame(event) ?? zoomedFrame));
	window.addEventListener("mouseover", event => {
		const frame = findTargetFrame(event);

		getElement("details").textContent = frame ? describeFrame(frame) : "";
	});
	window.addEventListener("keydown", handleKeyDown);
	getElement("unzoom").addEventListener("click", () => zoomToFrame(root));
	getElement("search").addEventListener("click", () =>
		(isSearching ? runSearch("") : promptForSearch()));
	runSearch(graph.dataset.search ?? "");
	window.scrollTo(0, root.rect.getBoundingClientRect().top - window.innerHeight / 2);
	pinHeaderAndStatus();
})();
