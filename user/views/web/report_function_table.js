// SPDX-License-Identifier: GPL-2.0-or-later
// The table of functions, and the panel with the callers, callees and lines of the selected one.
"use strict";
/* exported FunctionTable, createTextCell */

const ROWS_PER_PAGE = 200;
const MAX_REVEALED_ROWS = 1200;
const MAX_SECTION_ROWS = 50;

/**
 * @typedef {object} TableColumn
 * @property {string} key Its name in the URL.
 * @property {string} title
 * @property {string} className
 * @property {(id: number) => number | string} getSortValue
 * @property {(id: number) => HTMLElement} createCell
 *
 * @typedef {object} NeighborList The callers or callees of a function.
 * @property {number[]} ids In display order.
 * @property {HTMLElement[]} headers May be empty.
 * @property {(id: number) => HTMLElement[]} createCells Returns the cells before the name.
 *
 * @typedef {object} TableState
 * @property {EventData} event
 * @property {NodeWeights} nodeWeights
 * @property {Comparison | null} comparison
 * @property {Matches | null} matches
 * @property {string} sort A column's key. The prefix "-" reverses the order.
 * @property {number} selectedId A function ID, or NaN for the first row.
 */

/** @param {EventData} event @param {number} weight @param {number} total */
function createPercentCell(event, weight, total) {
	const cell = createElement("td", "number", formatPercent(weight, total));
	cell.style.setProperty("--percent", formatPercent(weight, total));
	cell.title = formatWeight(event, weight);
	return cell;
}

/** @param {string} className @param {string} text */
function createTextCell(className, text) {
	const cell = createElement("td", className, text);
	cell.title = text;
	return cell;
}

/** Returns the indexes of the nonzero weights, largest first. @param {Float64Array} weights */
function rankWeights(weights) {
	return [...weights.keys()].filter(id => weights[id])
		.sort((a, b) => weights[b] - weights[a]);
}

/**
 * Returns the table's columns, the IDs of its functions, and their self and total weights.
 * @param {EventData} event @param {NodeWeights} nodeWeights @param {Comparison | null} comparison
 */
function buildTableModel(event, nodeWeights, comparison) {
	const { self, total } = nodeWeights.sumByFunction(), { names, objects } = nodeWeights.tree;
	/** @type {(key: string, title: string, weights: Float64Array) => TableColumn} */
	const createPercentColumn = (key, title, weights) => ({ key, title, className: "number",
		getSortValue: id => weights[id],
		createCell: id => createPercentCell(event, weights[id], nodeWeights.total[0]) });
	/** @type {(key: "name" | "object", title: string, texts: string[]) => TableColumn} */
	const createTextColumn = (key, title, texts) => ({ key, title, className: key,
		getSortValue: id => texts[id], createCell: id => createTextCell(key, texts[id]) });
	const ids = comparison ? [...comparison.rows.keys()] :
		rankWeights(total).filter(id => nodeWeights.tree.isFunction(id));
	const columns = comparison?.createColumns() ?? [createPercentColumn("self", "Self", self),
		createPercentColumn("total", "Total", total)];
	columns.push(createTextColumn("name", "Function", names));
	if (ids.some(id => objects[id] && objects[id] !== "[unknown]"))
		columns.push(createTextColumn("object", "Object", objects));
	return { columns, ids, self, total };
}

/**
 * Sorts the functions that match the search: by default, numbers descending and text ascending.
 * Ties keep the order of `ids`, which has a comparison's significant changes first.
 * @param {ReturnType<typeof buildTableModel>} model @param {string} sort
 * @param {Matches | null} matches
 */
function sortFunctions({ columns, ids }, sort, matches) {
	const column = columns.find(({ key }) => key === sort.replace("-", "")) ?? columns[0];
	const isAscending = !column.className.startsWith("number") !== sort.startsWith("-");
	const rowIds = ids.filter(id => !matches || matches.byLabel[id]).sort((a, b) => {
		const first = column.getSortValue(a), second = column.getSortValue(b);
		return first === second ? 0 : (first < second) === isAscending ? -1 : 1;
	});
	return { column, isAscending, rowIds };
}

class FunctionTable {
	/**
	 * @param {(id: number, addsHistoryEntry: boolean) => void} onSelect
	 * @param {(sort: string) => void} onSort
	 */
	constructor(onSelect, onSort) {
		this.onSelect = onSelect;
		this.onSort = onSort;
		this.buildModel = memoizeLastCall(buildTableModel);
		this.sortFunctions = memoizeLastCall(sortFunctions);
		/** @type {number[]} */
		this.rowIds = [];
		/** Only the rows from `startRow` up to `endRow`, exclusive, are in the DOM. */
		this.startRow = 0;
		this.endRow = ROWS_PER_PAGE;
		this.selectedId = NaN;
		/** @type {TableState | null} */
		this.state = null;
		this.panel = getElement("function");
		this.panel.addEventListener("keydown", event => moveFocus(this.panel, event));
	}

	/**
	 * Creates a row that selects function `id`.
	 * @param {number} id @param {HTMLElement[]} cells
	 */
	createLinkRow(id, cells) {
		const row = createElement("tr", "link", ...cells);
		row.addEventListener("click", () => this.onSelect(id, true));
		return row;
	}

	/**
	 * Creates a header whose button sorts by `column`, or reverses a sort by it.
	 * @param {TableColumn} column @param {ReturnType<typeof sortFunctions>} order
	 * @param {string} sort
	 */
	createHeaderCell(column, order, sort) {
		const button = createElement("button", "", column.title),
			cell = createElement("th", column.className, button);
		button.id = `sort-${column.key}`;
		if (column === order.column)
			cell.setAttribute("aria-sort",
				order.isAscending ? "ascending" : "descending");
		button.addEventListener("click", () => {
			this.onSort(column === order.column && !sort.startsWith("-") ?
				`-${column.key}` : column.key);
			getElement(button.id).focus();
		});
		return cell;
	}

	/**
	 * Rebuilds the table and panel, and scrolls to a new selection.
	 * @param {TableState} state
	 */
	renderTable(state) {
		const model = this.buildModel(state.event, state.nodeWeights, state.comparison),
			{ columns } = model;
		const order = this.sortFunctions(model, state.sort, state.matches);
		const isNewSelection = !Object.is(state.selectedId, this.state?.selectedId);
		this.state = state;
		if (order.rowIds !== this.rowIds) {
			this.startRow = 0;
			this.endRow = ROWS_PER_PAGE;
			getElement("functions").scrollTop = 0;
		}
		this.rowIds = order.rowIds;
		this.selectedId =
			model.ids.includes(state.selectedId) ? state.selectedId : this.rowIds[0];
		if (isNewSelection)
			this.includeRow(this.rowIds.indexOf(this.selectedId));
		const rows = this.rowIds.slice(this.startRow, this.endRow).map(id => {
			const row = this.createLinkRow(id,
				columns.map(column => column.createCell(id)));
			row.setAttribute("aria-selected", String(id === this.selectedId));
			return row;
		});
		const headerRow = createElement("tr", "",
			...columns.map(column => this.createHeaderCell(column, order, state.sort)));
		getElement("functions").replaceChildren(
			...this.createMoreButton(state, "previous-rows", this.startRow),
			createElement("table", "", createElement("thead", "", headerRow),
				createElement("tbody", "", ...rows)),
			...this.createMoreButton(state, "next-rows",
				this.rowIds.length - this.endRow));
		this.setPanelContent(
			this.rowIds.length ? this.createPanelContent(state, model) : []);
		if (isNewSelection)
			document.querySelector("tr[aria-selected=true]")
				?.scrollIntoView({ block: "nearest" });
	}

	/** Makes the rendered rows include `index`. @param {number} index In `rowIds`, or -1. */
	includeRow(index) {
		if (index < 0 || (index >= this.startRow && index < this.endRow))
			return;
		this.endRow = index + ROWS_PER_PAGE / 2;
		this.startRow = this.endRow <= MAX_REVEALED_ROWS ? 0 : this.endRow - ROWS_PER_PAGE;
	}

	/**
	 * Replaces the panel's content, and keeps the focus in it for keyboard navigation.
	 * @param {Node[]} content
	 */
	setPanelContent(content) {
		const hadFocus = this.panel.contains(document.activeElement);
		this.panel.replaceChildren(...content);
		if (hadFocus)
			this.focusPanel();
	}

	focusPanel() {
		(this.panel.querySelector("button") ?? this.panel).focus();
	}

	/**
	 * Returns an array with a button that renders more rows, or [] if no rows are hidden.
	 * @param {TableState} state @param {"previous-rows" | "next-rows"} id
	 * @param {number} hiddenRowCount
	 */
	createMoreButton(state, id, hiddenRowCount) {
		if (hiddenRowCount <= 0)
			return [];
		const button = createElement("button", "",
			`Show more of the ${id === "next-rows" ? "other" : "preceding"} ` +
			hiddenRowCount.toLocaleString("en-US"));
		button.id = id;
		button.addEventListener("click", () => {
			if (id === "next-rows")
				this.endRow += 5 * ROWS_PER_PAGE;
			else
				this.startRow = Math.max(this.startRow - 5 * ROWS_PER_PAGE, 0);
			this.renderTable(state);
		});
		return [button];
	}

	/**
	 * Returns an array with a panel section for the first MAX_SECTION_ROWS of `ids`, or [] if
	 * `ids` is empty.
	 * @param {string} title @param {number[]} ids
	 * @param {(id: number) => HTMLElement} createRow @param {HTMLElement[]} headers
	 */
	createSection(title, ids, createRow, headers = []) {
		const table = createElement("table", "",
			...headers.length ? [createElement("thead", "",
				createElement("tr", "", ...headers))] : [],
			createElement("tbody", title.toLowerCase(),
				...ids.slice(0, MAX_SECTION_ROWS).map(createRow)));
		const suffix = ids.length > MAX_SECTION_ROWS ?
			` (${MAX_SECTION_ROWS} of ${ids.length})` : "";
		return ids.length ? [createElement("section", "",
			createElement("h3", "", title + suffix),
			createElement("div", "panel-table", table))] : [];
	}

	/**
	 * Creates the panel section for the callers or callees of the selected function.
	 * @param {TableState} state @param {string} title @param {"callers" | "callees"} direction
	 */
	createNeighborSection({ event, nodeWeights, comparison }, title, direction) {
		const { tree } = nodeWeights;
		/** @param {Float64Array} weights @returns {NeighborList} */
		const listByWeight = weights => ({ ids: rankWeights(weights), headers: [],
			createCells: id =>
				[createPercentCell(event, weights[id], nodeWeights.total[0])] });
		const { ids, headers, createCells } =
			comparison?.listNeighbors(this.selectedId, direction) ??
			listByWeight(nodeWeights.sumByNeighbor(this.selectedId, direction));
		return this.createSection(title, ids.filter(id => tree.isFunction(id)), id => {
			const nameCell = createTextCell("name", tree.names[id]);
			nameCell.replaceChildren(createElement("button", "", tree.names[id]));
			return this.createLinkRow(id, [...createCells(id), nameCell]);
		}, headers);
	}

	/**
	 * Returns elements for the selected function's name, weights, callers, callees and lines.
	 * @param {TableState} state @param {ReturnType<typeof buildTableModel>} model
	 */
	createPanelContent(state, { self, total }) {
		const { event, nodeWeights, comparison } = state, id = this.selectedId,
			rootWeight = nodeWeights.total[0];
		const changes = comparison?.rows.get(id);
		/** @param {"self" | "total"} key @param {Float64Array} weights */
		const formatMetric = (key, weights) => changes ?
			`${changes[key].before} before and ${changes[key].after} after` :
			`${formatWeight(event, weights[id])} (${
				formatPercent(weights[id], rootWeight)})`;
		const lineWeights = nodeWeights.sumByLine(id, event.lines?.length ?? 0);
		return [
			createElement("h2", "", nodeWeights.tree.names[id]),
			createElement("p", "", `Self ${formatMetric("self", self)}, total ${
				formatMetric("total", total)}`),
			createElement("div", "",
				...this.createNeighborSection(state, "Callers", "callers"),
				...this.createNeighborSection(state, "Callees", "callees"),
				...this.createSection("Lines",
					rankWeights(lineWeights).filter(line => line > 0),
					line => createElement("tr", "",
						createPercentCell(event, lineWeights[line],
							rootWeight),
						createTextCell("name", event.lines[line])))),
		];
	}

	/** Handles the arrow keys. Returns whether `key` was handled. @param {string} key */
	handleKey(key) {
		if (key === "ArrowRight") {
			this.focusPanel();
		} else if (key === "ArrowLeft") {
			getElement("functions").focus();
		} else if (key === "ArrowUp" || key === "ArrowDown") {
			const index =
				this.rowIds.indexOf(this.selectedId) + (key === "ArrowUp" ? -1 : 1);
			if (index in this.rowIds)
				this.onSelect(this.rowIds[index], false);
		}
		return key.startsWith("Arrow");
	}

	/** Makes the next renderTable() scroll to the selected row, even if it has not changed. */
	requestScrollToSelection() {
		this.state = null;
	}
}
