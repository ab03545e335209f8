// SPDX-License-Identifier: GPL-2.0-or-later
// The HTML report's entry point, its state, which is stored in the URL fragment, and its controls.
"use strict";

const MAX_PROCESS_OPTIONS = 500;

// The keys are those of the URL fragment.
const DEFAULT_STATE = {
	view: "graph", event: "0", pid: "", tid: "", cpu: "", context: "", time: "cpu", from: "",
	to: "", search: "", zoom: "", icicle: "", reverse: "", colours: "kind", theme: "",
	sort: "self", function: "", side: "",
};

/** @typedef {typeof DEFAULT_STATE} State */

/**
 * The sample field that each filter needs. Without the field, the filter's control is hidden.
 * @type {Partial<Record<keyof State, number>>}
 */
const FILTER_FIELDS = { pid: MISSING.threads, tid: MISSING.threads, cpu: MISSING.cpus,
	context: MISSING.contexts, from: MISSING.times, to: MISSING.times };

/** @param {string} id */
function getControl(id) {
	return /** @type {HTMLInputElement} */ (getElement(id));
}

/** @param {string} id @param {string[][]} options Pairs of value and text. */
function setSelectOptions(id, options) {
	getElement(id).replaceChildren(...options.map(([value, text]) => new Option(text, value)));
}

/** @param {string} id @param {boolean} isVisible */
function setControlVisible(id, isVisible) {
	(getElement(id).closest("label") ?? getElement(id)).hidden = !isVisible;
}

/** @param {Heading} heading @param {string[]} keys */
function getHeadingTexts(heading, ...keys) {
	return heading.filter(({ key }) => keys.includes(key)).map(({ text }) => text);
}

/** @param {string} title @param {Heading} heading */
function createMetadataList(title, heading) {
	return [createElement("h2", "", title),
		createElement("dl", "", ...heading.flatMap(({ key, text }) =>
			[createElement("dt", "", key), createElement("dd", "", text)]))];
}

/**
 * Returns the process menu's options by descending weight. Each has the comm of its top thread.
 * @param {Samples} samples
 */
function listProcessOptions(samples) {
	const allIndexes = samples.selectIndexes({ pid: "", tid: "", cpu: "", context: "" });
	const weights = samples.sumByColumn(samples.threads, allIndexes);
	/** @type {Map<number, {comm: string, weight: number}>} */
	const processes = new Map();
	const ids = [...samples.threadTable.keys()].filter(id => weights[id]);
	for (const id of ids.sort((a, b) => weights[b] - weights[a])) {
		const { pid, comm } = samples.threadTable[id];
		const process = processes.get(pid) ?? { comm, weight: 0 };
		process.weight += weights[id];
		processes.set(pid, process);
	}
	return [...processes].sort((a, b) => b[1].weight - a[1].weight)
		.slice(0, MAX_PROCESS_OPTIONS)
		.map(([pid, { comm, weight }]) => [String(pid),
			`${comm} ${pid} (${formatPercent(weight, samples.totalWeight)})`]);
}

/**
 * Sets a control's value. If a menu has no such option, as after a change of event, adds one, so
 * that every active filter is visible.
 * @param {string} id @param {string} value
 */
function setControlValue(id, value) {
	const element = getElement(id);
	if (element instanceof HTMLSelectElement &&
	    ![...element.options].some(option => option.value === value))
		element.add(new Option(value === "irqs-off" ? "interrupts off" : value, value));
	if (getControl(id).value !== value)
		getControl(id).value = value;
}

class HtmlReport {
	/** @param {Profile} profile */
	constructor(profile) {
		this.profile = profile;
		/** @type {State} */
		this.defaults = { ...DEFAULT_STATE, icicle: profile.inverted ? "1" : "",
			reverse: profile.reverse ? "1" : "", search: profile.search,
			time: this.hasField(MISSING.cpus) ? "cpu" :
				this.hasField(MISSING.threads) ? "thread" : "heat" };
		this.state = this.defaults;
		/** Whether the current history entry is for a query that is being typed. */
		this.isTyping = false;
		/** @type {Comparison | null} */
		this.comparison = null;
		this.darkModeQuery = matchMedia("(prefers-color-scheme: dark)");

		// Each stage of renderPage() runs again only if its arguments have changed.
		this.getEventModel = memoizeLastCall(this.loadEvent.bind(this));
		this.selectSamples = memoizeLastCall(
			/** @param {Samples} samples @param {string[]} filters */
			(samples, ...[pid, tid, cpu, context]) =>
				samples.selectIndexes({ pid, tid, cpu, context }));
		this.getNodeWeights = memoizeLastCall(
			/**
			 * @param {Tree} tree @param {Samples} samples @param {Uint32Array} indexes
			 * @param {number} from @param {number} to
			 */
			(tree, samples, indexes, from, to) =>
				new NodeWeights(tree, samples,
					samples.sumBySite(indexes, from, to)));
		this.findMatches = memoizeLastCall(findMatches);
		this.getRootBox = memoizeLastCall(createRootBox);
		this.getSideRoots = memoizeLastCall(
			/** @param {Comparison} comparison @param {boolean} reverse */
			({ before, after }, reverse) => [before, after].map(nodeWeights =>
				createRootBox(nodeWeights, reverse)));
		this.getColorScheme = memoizeLastCall(
			/** @param {NodeWeights} nodeWeights @param {string} name */
			(nodeWeights, name) => this.comparison?.createColorScheme() ??
				COLOR_SCHEMES[name](nodeWeights, profile.kinds));
		this.updateChart = memoizeLastCall(this.createChart.bind(this));

		this.graph = new FlameGraph(box => this.updateState({ zoom: getBoxPath(box) }),
			(box, event) => this.showBoxDetails(box, event));
		this.table = new FunctionTable(
			(id, addsHistoryEntry) =>
				this.updateState({ function: String(id) }, addsHistoryEntry),
			sort => this.updateState({ sort }));
		/** @param {"cpu" | "tid"} key @param {string} id */
		const toggleLane = (key, id) =>
			this.updateState({ [key]: this.state[key] === id ? "" : id });
		this.timeline = new Timeline(range => this.setRange(range), toggleLane);
		this.laneButtons = new LaneButtons(toggleLane);
		this.renderStaticContent();
		this.addEventListeners();
		this.loadStateFromUrl();
	}

	/** Returns whether the samples have a field. @param {number} flag A value of MISSING. */
	hasField(flag) {
		return !(this.profile.lacks & flag);
	}

	get event() {
		return this.profile.events[Number(this.state.event)];
	}

	/** Sets the title, metadata and menus, and hides the controls that do not apply. */
	renderStaticContent() {
		const { profile } = this, { heading, events } = profile;
		const title = profile.title || getHeadingTexts(heading, "Target")[0] ||
			(events[0].comparison ? "Comparison" : "Profile");
		const metadata = Object.entries(profile.facts ?? {})
			.filter(([key]) => key !== "target")
			.map(([key, text]) => ({ key: key === "cpu" ? "CPU" : key, text }));
		document.title = `${title} - kflame`;
		getElement("title").textContent = getElement("title").title = title;
		getElement("metadata").replaceChildren(
			...createMetadataList("Recording", [...heading, ...metadata]),
			...events.filter(event => !event.comparison).flatMap(event =>
				createMetadataList(event.name,
					event.heading.filter(({ key }) => key !== "Warning"))));
		setSelectOptions("event", events.map((event, i) => [String(i), event.name]));
		setSelectOptions("colours",
			Object.keys(COLOR_SCHEMES).map(name => [name, `Color by ${name}`]));
		getElement("table").classList.toggle("comparison", Boolean(events[0].comparison));
		getElement("table").classList.toggle("negate",
			Boolean(events[0].comparison?.negate));
		// A comparison's footer has two totals, and its filter bar is nearly empty.
		if (events[0].comparison)
			getElement("filters").append(getElement("legend"));
		setControlVisible("event", events.length > 1);
		setControlVisible("side", Boolean(events[0].comparison));
		setControlVisible("colours", !events[0].comparison);
		setControlVisible("pid", this.hasField(MISSING.threads));
		setControlVisible("context", this.hasField(MISSING.contexts));
		for (const id of ["time", "from", "to"])
			setControlVisible(id, this.hasField(MISSING.times));
		if (!this.hasField(MISSING.cpus))
			document.querySelector("#time [value=cpu]")?.remove();
		if (!this.hasField(MISSING.threads))
			document.querySelector("#time [value=thread]")?.remove();
		getElement("filters").hidden =
			!getElement("filters").querySelector("label:not([hidden])");
	}

	/**
	 * Decodes `event`, and sets the summary, warnings and filter menus for it. Returns its
	 * Comparison, or its samples and tree.
	 * @param {EventData} event
	 */
	loadEvent(event) {
		const { profile } = this, { comparison } = event, tree = new Tree(profile, event);
		const heading = [...event.heading, ...profile.heading];
		const summary = comparison ?
			[`total: ${comparison.whole}`, ...getHeadingTexts(heading, "Scale")] :
			getHeadingTexts(heading, "Samples", "Quality", "Filters");
		getElement("summary").textContent = getElement("summary").title =
			profile.subtitle || [event.name, ...summary].join("  ·  ");
		getElement("warnings").textContent =
			getHeadingTexts(heading, "Warning", "Notice").join("\n");
		if (comparison)
			return this.comparison = new Comparison(profile, event, comparison, tree);

		const samples = new Samples(profile, event);
		setSelectOptions("pid", [["", "all"],
			...this.hasField(MISSING.threads) ? listProcessOptions(samples) : []]);
		setSelectOptions("context", [["", "all"], ...listContextNames(samples).map(name =>
			[name, name === "irqs-off" ? "interrupts off" : name])]);
		getControl("to").placeholder = (samples.endTime / USEC_PER_SEC).toFixed(3);
		return { samples, tree };
	}

	addEventListeners() {
		for (const key of /** @type {const} */ (["pid", "context", "time", "from", "to",
			"side", "colours", "theme"]))
			getElement(key).addEventListener("change", () =>
				this.updateState({ [key]: getControl(key).value }));
		getElement("event").addEventListener("change", () =>
			this.updateState({ event: getControl("event").value, zoom: "",
				function: "" }));
		getElement("search").addEventListener("input", () => {
			this.updateState({ search: getControl("search").value }, !this.isTyping);
			this.isTyping = true;
		});
		getElement("search").addEventListener("blur", () => this.isTyping = false);
		getElement("icicle").addEventListener("change", () => this.runShortcut("i"));
		getElement("reverse").addEventListener("change", () => this.runShortcut("r"));
		getElement("unzoom").addEventListener("click", () =>
			this.updateState({ zoom: "" }));
		for (const button of getElement("views").querySelectorAll("button"))
			button.addEventListener("click", () =>
				this.updateState({ view: button.value }));
		addEventListener("keydown", event =>
			this.handleKeyDown(event) && event.preventDefault());
		addEventListener("popstate", () => this.loadStateFromUrl());
		addEventListener("resize", () => this.renderPage());
		this.darkModeQuery.addEventListener("change", () => this.renderPage());
	}

	/**
	 * Parses the URL fragment and renders. Ignores invalid values, since the URL may have been
	 * edited or copied from another report.
	 */
	loadStateFromUrl() {
		const params = new URLSearchParams(location.hash.slice(1)),
			state = { ...this.defaults };
		for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) {
			const value = params.get(key);
			const selector = key === "view" ? "#views button" :
				["event", "side", "time", "colours", "theme"].includes(key) ?
					`#${key} option` : "";
			const isValid = selector ?
				[...document.querySelectorAll(selector)]
					.some(option => option.getAttribute("value") === value) :
				!["pid", "tid", "cpu", "from", "to"].includes(key) ||
					Number(value) >= 0;
			if (value !== null && isValid && this.hasField(FILTER_FIELDS[key] ?? 0))
				state[key] = value;
		}
		this.state = state;
		this.isTyping = false;
		this.renderPage();
	}

	/**
	 * Applies `changes`, renders, and writes the nondefault values to the URL fragment.
	 * @param {Partial<State>} changes @param {boolean} addsHistoryEntry Whether Back undoes it.
	 */
	updateState(changes, addsHistoryEntry = true) {
		this.isTyping = false;
		this.state = { ...this.state, ...changes };
		this.renderPage();
		const defaults = new Map(Object.entries(this.defaults));
		const hash = new URLSearchParams(Object.entries(this.state)
			.filter(([key, value]) => value !== defaults.get(key))).toString();
		if (hash !== location.hash.slice(1))
			history[addsHistoryEntry ? "pushState" : "replaceState"](null, "",
				`#${hash}`);
	}

	/** @param {number[] | null} range In microseconds, or null to clear the time filter. */
	setRange(range) {
		const [from, to] =
			range ? range.map(time => String(time / USEC_PER_SEC)) : ["", ""];
		this.updateState({ from, to });
	}

	/**
	 * Dispatches a key to the global shortcuts or the current view, unless the focused control
	 * needs it. Returns whether it was handled.
	 * @param {KeyboardEvent} event
	 */
	handleKeyDown({ key, target, ctrlKey, metaKey, altKey }) {
		const element = /** @type {HTMLElement} */ (target);
		if (ctrlKey || metaKey || altKey)
			return key === "f" && !altKey && this.state.view !== "about" &&
				this.runShortcut("/");
		if (element.id === "search" && (key === "Enter" || key === "Escape")) {
			element.blur();
			return key === "Enter" || !this.state.search || this.runShortcut(key);
		}
		if (element.matches("select, input:not([type=checkbox])") ||
		    (key === "Enter" && element.matches("button")))
			return false;
		return this.runShortcut(key) ||
			(this.state.view === "graph" && this.graph.handleKey(key)) ||
			(this.state.view === "table" && this.table.handleKey(key));
	}

	/** Runs the global shortcut for `key`. Returns whether there is one. @param {string} key */
	runShortcut(key) {
		const { state } = this;
		const chartTypes = [...getElement("time").querySelectorAll("option")]
			.map(option => option.value);
		/** @type {Record<string, () => void>} */
		const actions = {
			1: () => this.updateState({ view: "graph" }),
			2: () => this.updateState({ view: "table" }),
			3: () => this.updateState({ view: "about" }),
			"?": () => this.updateState({ view: "about" }),
			"/": () => getControl("search").select(),
			i: () => this.updateState({ icicle: state.icicle ? "" : "1" }),
			r: () => this.updateState({ reverse: state.reverse ? "" : "1", zoom: "" }),
			t: () => this.updateState({ time: chartTypes[
				(chartTypes.indexOf(state.time) + 1) % chartTypes.length] }),
			d: () => this.updateState({ theme: this.isDarkTheme() ? "light" : "dark" }),
			f: () => this.showFunctionInTable(),
			l: () => this.laneButtons.focusFirstButton(),
			Escape: () => this.updateState(state.search ? { search: "" } :
				state.zoom ? { zoom: "" } : { from: "", to: "" }),
		};
		actions[key]?.();
		return key in actions;
	}

	/**
	 * Switches to the table, and selects the function of the frame at the cursor, or else of
	 * the zoomed frame. Clears a search that would hide its row.
	 */
	showFunctionInTable() {
		const { view, search } = this.state, { cursor, state: graphState } = this.graph;
		const box = view === "graph" ? cursor ?? graphState?.zoomedBox : null;
		this.table.requestScrollToSelection();
		if (!box?.nodeWeights.tree.isFunction(box.label) || !box.parent) {
			this.updateState({ view: "table" });
			return;
		}
		this.updateState({ view: "table",
			function: String(box.nodeWeights.tree.functionIds[box.label]),
			search: graphState?.matches?.byLabel[box.label] ? search : "" });
	}

	isDarkTheme() {
		return this.state.theme ? this.state.theme === "dark" : this.darkModeQuery.matches;
	}

	/**
	 * Formats `weight` as a share of the root, and `zoomedWeight` of the zoomed frame.
	 * @param {number} weight @param {number} [zoomedWeight]
	 */
	formatBoxShares(weight, zoomedWeight) {
		const zoomedBox = this.graph.state?.zoomedBox,
			total = zoomedBox?.nodeWeights.total[0] ?? 0;
		return formatShares({ all: { weight, total },
			zoomed: zoomedBox?.parent && zoomedWeight !== undefined ?
				{ weight: zoomedWeight, total: zoomedBox.weight } : null });
	}

	/**
	 * Describes `cursorBox`, or else the zoomed frame, in the footer. With `mouseEvent`, also
	 * shows a tooltip for `cursorBox`.
	 * @param {Box | null} cursorBox @param {MouseEvent} [mouseEvent]
	 */
	showBoxDetails(cursorBox, mouseEvent) {
		const zoomedBox = this.graph.state?.zoomedBox, box = cursorBox ?? zoomedBox;
		hideTooltip();
		if (!box || !zoomedBox)
			return;
		const { names, objects } = box.nodeWeights.tree,
			name = box.parent ? names[box.label] : "all";
		const text = this.comparison?.describeBox(box) ??
			`${formatWeight(this.event, box.weight)}, ` +
			this.formatBoxShares(box.weight,
				box.depth > zoomedBox.depth ? box.weight : undefined);
		getElement("details").textContent = `${name} (${text})`;
		if (cursorBox && mouseEvent)
			showTooltip(mouseEvent, name,
				[this.hasField(MISSING.objects) && objects[box.label], text]
					.filter(Boolean).join("\n"));
	}

	/**
	 * Creates the timeline's chart and lane buttons for the samples in `indexes`.
	 * @param {Samples} samples @param {Uint32Array} indexes @param {string} chartType
	 * @param {number} width @param {boolean} _isDark Makes a theme change redraw the chart.
	 */
	createChart(samples, indexes, chartType, width, _isDark) {
		const chart = chartType === "heat" ? new HeatMap(samples, indexes, width) :
			new Lanes(samples, indexes, chartType === "cpu" ? "cpu" : "tid", width);
		this.timeline.setChart(chart, this.profile.kinds);
		this.laneButtons.renderButtons(chart, this.state);
	}

	/** Updates the controls, filter chips, visible view and theme from the state. */
	renderControls() {
		const { state } = this;
		/** @param {string} text @param {Partial<State>} changes */
		const createChip = (text, changes) => {
			const button = createElement("button", "", text);
			button.addEventListener("click", () => this.updateState(changes));
			return button;
		};
		for (const key of /** @type {const} */ (["event", "pid", "context", "time", "from",
			"to", "side", "search", "colours", "theme"]))
			setControlValue(key, state[key]);
		getControl("icicle").checked = Boolean(state.icicle);
		getControl("reverse").checked = Boolean(state.reverse);
		getElement("chips").replaceChildren(
			...state.from || state.to ?
				[createChip("Range", { from: "", to: "" })] : [],
			...state.cpu ? [createChip(`CPU ${state.cpu}`, { cpu: "" })] : [],
			...state.tid ? [createChip(`Thread ${state.tid}`, { tid: "" })] : []);
		for (const button of getElement("views").querySelectorAll("button")) {
			button.setAttribute("aria-current", String(button.value === state.view));
			getElement(button.value).hidden = button.value !== state.view;
		}
		getElement("graph-controls").hidden = getElement("legend").hidden =
			state.view !== "graph";
		getElement("unzoom").hidden = !state.zoom;
		getElement("timeline-viewport").hidden =
			state.time === "none" || !this.hasField(MISSING.times);
		document.documentElement.classList.toggle("dark", this.isDarkTheme());
	}

	/**
	 * Shows the share of the weight that the search matches, or that the query is invalid.
	 * @param {Box} root @param {Box | null} zoomedBox @param {Matches | null} matches
	 */
	renderMatchSummary(root, zoomedBox, matches) {
		const isInvalid = Boolean(this.state.search) && !matches, { comparison } = this;
		const getRoots = () => comparison ?
			this.getSideRoots(comparison, root instanceof CallerBox) : [root];
		getElement("matched").textContent = isInvalid ? INVALID_QUERY_MESSAGE :
			!matches ? "" : formatMatchSummary(getRoots().map(sideRoot =>
				getMatchedShares(sideRoot, zoomedBox, matches)));
		getElement("search").setAttribute("aria-invalid", String(isInvalid));
	}

	/**
	 * Renders the flame graph, with its match summary, details line and legend.
	 * @param {NodeWeights} nodeWeights @param {Matches | null} matches
	 */
	renderGraph(nodeWeights, matches) {
		const { state } = this, root = this.getRootBox(nodeWeights, Boolean(state.reverse));
		const zoomedBox = findBox(root, state.zoom),
			colorScheme = this.getColorScheme(nodeWeights, state.colours);
		// The summary is first: it can wrap the toolbar and change the graph's height.
		this.renderMatchSummary(root, zoomedBox, matches);
		this.graph.renderGraph({ zoomedBox, matches, colorScheme,
			icicle: Boolean(state.icicle) });
		this.showBoxDetails(this.graph.cursor);
		getElement("legend").replaceChildren(
			...colorScheme.legend.flatMap(([name, fill]) => {
				const swatch = createElement("i",
					HATCHED_FILLS.includes(fill) ? "hatched" : "");
				swatch.style.backgroundColor = fill;
				return [swatch, name];
			}));
	}

	/**
	 * Renders the match summary outside the graph view, and the table if it is visible.
	 * @param {NodeWeights} nodeWeights @param {Matches | null} matches
	 */
	renderTable(nodeWeights, matches) {
		const { sort, function: functionId, view } = this.state,
			{ event, comparison } = this;
		getElement("details").textContent = "";
		hideTooltip();
		this.renderMatchSummary(createRootBox(nodeWeights, false), null, matches);
		if (view === "table")
			this.table.renderTable({ event, nodeWeights, comparison, matches, sort,
				selectedId: parseInt(functionId) });
	}

	/**
	 * Renders the timeline, and returns the node weights of the samples that match the filters.
	 * @param {{samples: Samples, tree: Tree}} model
	 */
	renderTimeline({ samples, tree }) {
		const { state } = this;
		const from = Math.round(Number(state.from) * USEC_PER_SEC);
		const to = state.to ? Math.round(Number(state.to) * USEC_PER_SEC) : Infinity;
		const indexes =
			this.selectSamples(samples, state.pid, state.tid, state.cpu, state.context);
		if (!getElement("timeline-viewport").hidden) {
			this.updateChart(samples, indexes, state.time,
				getElement("timeline-viewport").clientWidth, this.isDarkTheme());
			this.timeline.highlightRange(from, to);
		}
		return this.getNodeWeights(tree, samples, indexes, from, to);
	}

	/** Updates the document from the state. */
	renderPage() {
		const { state, event } = this, model = this.getEventModel(event);
		this.renderControls();
		const nodeWeights = model instanceof Comparison ? model.getNodeWeights(state.side) :
			this.renderTimeline(model);
		const matches = this.findMatches(nodeWeights.tree, state.search);
		if (state.view === "graph")
			this.renderGraph(nodeWeights, matches);
		else
			this.renderTable(nodeWeights, matches);
		/** @param {NodeWeights} weights */
		const formatTotal = weights => formatWeight(event, weights.total[0]);
		getElement("total-weight").textContent = "100% is " + (model instanceof Comparison ?
			`${formatTotal(model.before)} before, ${formatTotal(model.after)} after` :
			formatTotal(nodeWeights) +
			(nodeWeights.total[0] < model.samples.totalWeight ?
				` of ${formatWeight(event, model.samples.totalWeight)}` : ""));
	}
}

readPayload(getElement("data").textContent ?? "").then(profile => {
	new HtmlReport(profile);
	document.body.dataset.ready = "";
}).catch(error => {
	getElement("warnings").textContent = `Failed to load the report: ${error}`;
});
